package emulator

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/tuner"
	"github.com/oddci/oddci/tsmux"
)

// Watch is [Audience.Run] with the tuners fed from a stream of any packet size.
// It returns when the stream ends, which should be when ctx does.
func (a *Audience) Watch(ctx context.Context, stream io.Reader) error {
	defer a.start(ctx)()
	return tuner.EachBurst(stream, func(packets []byte) error {
		_, err := a.Write(packets)
		return err
	})
}

func (a *Audience) start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { a.Run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// ErrRefused marks a token that does not admit an emulated audience.
var ErrRefused = errors.New("the station does not admit emulated boxes with this token")

// Fleet attaches an audience to a station in another process, until ctx or the
// stream ends. Like a box, it learns the direct channel from the control file,
// so config needs no Connect. If the station moves, the boxes start anew.
func Fleet(ctx context.Context, config Config, stream io.Reader, token string) error {
	f := &fleet{config: config, token: token, verifier: tuner.Verifier{Trust: config.Trust}, stop: func() {}}
	defer func() { f.stop() }()
	receiver := tuner.NewReceiver(f.hear, carousel.ReceiverConfig{})
	err := tuner.EachBurst(stream, func(packets []byte) error {
		for packet := range slices.Chunk(packets, tsmux.PacketSize) {
			receiver.Feed((*tsmux.Packet)(packet))
		}
		if f.moved {
			if err := f.attach(ctx); err != nil {
				return err
			}
		}
		if f.audience != nil {
			_, _ = f.audience.Write(packets) // it cannot fail
		}
		return nil
	})
	if err == nil && ctx.Err() == nil && f.audience == nil {
		return errors.New("the stream ended without a control file from the trusted station: check the tuner and the key")
	}
	return err
}

type fleet struct {
	config   Config
	token    string
	verifier tuner.Verifier
	control  wire.Control
	moved    bool
	warned   bool
	audience *Audience
	stop     func()
}

func (f *fleet) hear(file []byte) {
	control, err := f.verifier.Verify(file)
	if err != nil && !f.warned {
		f.warned = true
		f.config.Log.Warn().Err(err).Msg("ignoring a control file")
	}
	if control != nil {
		f.moved = f.moved || f.audience == nil || !slices.Equal(control.Addresses, f.control.Addresses) || !bytes.Equal(control.Anchor, f.control.Anchor)
		f.control = *control
	}
}

func (f *fleet) attach(ctx context.Context) error {
	f.stop()
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	link := uplink.Config{Key: key, Token: f.token, Addresses: f.control.Addresses, Anchor: f.control.Anchor}
	f.config.Connect = func(options ...nats.Option) (*nats.Conn, error) {
		return uplink.Connect(link, append(options, uplink.Persist)...)
	}
	f.audience, err = New(f.config)
	if errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrPermissionViolation) {
		return ErrRefused
	} else if err != nil {
		return fmt.Errorf("connecting to the station: %w", err)
	}
	audience, stop := f.audience, f.audience.start(ctx)
	f.moved, f.stop = false, sync.OnceFunc(func() {
		stop()
		f.config.Log.Info().Int64("most_woken", audience.peak.Load()).Msg("the emulated boxes are off")
	})
	f.config.Log.Info().Strs("station", link.Addresses).Msgf("%d emulated boxes are tuned in", f.config.Size)
	return nil
}
