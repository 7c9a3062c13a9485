package agent

import (
	"maps"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/tsmux"
)

// tuner takes from the carousel the control file, and the blobs that boxes are waiting for.
type tuner struct {
	*Agent
	receiver  *carousel.Receiver
	wanted    map[string]box.Digest
	delivered map[string]bool
}

func newTuner(a *Agent) *tuner {
	t := &tuner{Agent: a, delivered: map[string]bool{}}
	isControl := func(path string) bool { return path == wire.ControlPath }
	t.receiver = carousel.NewReceiver(carousel.ReceiverConfig{
		Holding: wire.ControlPath,
		Want: func(path string) bool {
			_, wanted := t.wanted[path]
			return wanted || isControl(path)
		},
		Reread: isControl,
		OnFile: func(path string, content []byte) {
			if isControl(path) {
				t.hearControl(content)
			} else {
				t.hearBlob(path, content)
			}
		},
		OnRemove: func(path string) { delete(t.delivered, path) },
	})
	return t
}

// Tune takes whole 188-byte packets of the transport stream.
func (a *Agent) Tune(packets []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for ; len(packets) >= tsmux.PacketSize; packets = packets[tsmux.PacketSize:] {
		a.tuner.receiver.Feed((*tsmux.Packet)(packets))
	}
}

// Loading reports whether any box is waiting for a blob.
func (a *Agent) Loading() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.tuner.wanted) > 0
}

func (t *tuner) hearControl(file []byte) {
	control, err := t.group.HearControl(time.Now(), file)
	if err != nil {
		t.config.Log.Warn().Err(err).Msg("ignoring a control file")
	}
	if control == nil {
		return
	}
	if t.config.Heard != nil {
		t.config.Heard(control)
	}
	t.wish()
	t.wake()
}

func (t *tuner) hearBlob(path string, content []byte) {
	if err := t.group.HearBlob(path, content); err != nil {
		t.config.Log.Warn().Err(err).Str("file", path).Msg("ignoring an image")
		t.receiver.Again(path)
		return
	}
	t.config.Log.Info().Str("file", path).Int("bytes", len(content)).Msg("image received, with the signed digest")
	t.delivered[path] = true
	t.wish()
}

// wish tells the receiver what boxes are now waiting for.
func (t *tuner) wish() {
	missing := t.group.Missing()
	if maps.Equal(missing, t.wanted) {
		return
	}
	t.wanted = missing
	for path := range missing {
		if t.delivered[path] { // the monitor has let go of it since
			delete(t.delivered, path)
			t.receiver.Again(path)
		}
	}
	t.receiver.Refresh()
}
