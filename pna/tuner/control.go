// Package tuner is how every kind of box reads a station's broadcast: the agent,
// its boot manager and an emulated fleet.
//
// It is not a stable API, and may change in any release.
package tuner

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/wire"
)

// NewReceiver returns a receiver for the carousel that holds the control file. Each repetition
// of that file goes to onControl. The config's Want and OnFile, if set, are for the other files.
func NewReceiver(onControl func(file []byte), config carousel.ReceiverConfig) *carousel.Receiver {
	want, onFile := config.Want, config.OnFile
	config.Holding = wire.ControlPath
	config.Reread = func(path string) bool { return path == wire.ControlPath }
	config.Want = func(path string) bool { return path == wire.ControlPath || want != nil && want(path) }
	config.OnFile = func(path string, content []byte) {
		if path == wire.ControlPath {
			onControl(content)
		} else {
			onFile(path, content)
		}
	}
	return carousel.NewReceiver(config)
}

// Why a control file that is rightly signed is refused.
var (
	ErrReplayed = errors.New("the control file is older than one already heard")
	ErrRevoked  = errors.New("the control file's certificate is revoked by a later one: give the station the latest station.cert")
)

// Verifier accepts the control files of one station, each once and in order.
type Verifier struct {
	Trust  ed25519.PublicKey // the station's key, or its root key
	Latest wire.Position     // that was heard, also before a reboot

	last     []byte // trusted or not
	accepted bool
}

// Verify returns the content of a file that is new, and nil for a repetition. A file
// that is refused gives an error the first time only.
func (v *Verifier) Verify(file []byte) (*wire.Control, error) {
	if v.Repeats(file) {
		return nil, nil
	}
	v.last = append(v.last[:0], file...)
	control, err := wire.VerifyControl(file, v.Trust)
	switch {
	case err != nil:
		return nil, err
	case control.Epoch < v.Latest.Epoch:
		return nil, ErrRevoked
	case control.Position().Before(v.Latest):
		return nil, fmt.Errorf("%w: serial %d, after %d", ErrReplayed, control.Serial, v.Latest.Serial)
	case control.Position() == v.Latest && v.accepted:
		return nil, nil
	}
	v.Latest, v.accepted = control.Position(), true
	return control, nil
}

// Repeats reports whether the file is the last one that was heard.
func (v *Verifier) Repeats(file []byte) bool { return bytes.Equal(file, v.last) }

// HeardAny reports whether there has been a control file, trusted or not.
func (v *Verifier) HeardAny() bool { return v.last != nil }
