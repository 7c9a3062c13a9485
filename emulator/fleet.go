package emulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/oddci/oddci/carousel"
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
// so config needs no Connect.
func Fleet(ctx context.Context, config Config, stream io.Reader, token string) error {
	config.Token = token
	f := &fleet{config: config, verifier: tuner.Verifier{Trust: config.Trust}, stop: func() {}}
	defer func() { f.stop() }()
	receiver := tuner.NewReceiver(f.hear, carousel.ReceiverConfig{})
	err := eachFreshBurst(stream, func(packets []byte) error {
		if f.audience == nil {
			for packet := range slices.Chunk(packets, tsmux.PacketSize) {
				receiver.Feed((*tsmux.Packet)(packet))
			}
			if f.config.Control == nil {
				return nil
			}
			if err := f.attach(ctx); err != nil {
				return err
			}
		}
		_, err := f.audience.Write(packets)
		return err
	})
	if err == nil && ctx.Err() == nil && f.audience == nil {
		return errors.New("the stream ended without a control file from the trusted station: check the tuner and the key")
	}
	return err
}

type fleet struct {
	config   Config
	verifier tuner.Verifier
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
	f.config.Control = cmp.Or(control, f.config.Control)
}

func (f *fleet) attach(ctx context.Context) (err error) {
	f.audience, err = New(f.config)
	if errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrPermissionViolation) {
		return ErrRefused
	} else if err != nil {
		return fmt.Errorf("connecting to the station: %w", err)
	}
	stop := f.audience.start(ctx)
	f.stop = func() {
		stop()
		f.config.Log.Info().Int64("most_woken", f.audience.peak.Load()).Msg("the emulated boxes are off")
	}
	f.config.Log.Info().Strs("station", f.config.Control.Addresses).Msgf("%d emulated boxes are tuned in", f.config.Size)
	return nil
}
