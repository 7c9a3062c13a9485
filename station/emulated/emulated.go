// Package emulated runs a station and an emulated audience in one process, joined
// only by the transport stream and NATS.
//
// It is not a stable API, and may change in any release.
package emulated

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Config is what to rehearse.
type Config struct {
	Station  station.Config
	Audience emulator.Config // the rehearsal connects it to the station

	Unpaced   bool      // while boxes wait for an image, send as fast as they read
	Record    io.Writer // if set, gets the stream
	TrustFile string    // if set, gets the station's public key
}

// Rehearsal is a station on air, and its audience.
type Rehearsal struct {
	*station.Station
	Audience *emulator.Audience

	running *errgroup.Group
	stop    context.CancelFunc
}

// Start goes on air until Close, whatever becomes of ctx, so that an interrupted
// command can still dismantle its instance. If a part breaks, fail is called.
func Start(ctx context.Context, config Config, fail func(error)) (*Rehearsal, error) {
	config.Station.Controller.Rehearsal = true
	config.Station.Controller.Audience = config.Audience.Size
	config.Station.Backend.CancelInterrupted = true
	s, err := station.Open(ctx, config.Station)
	if err != nil {
		return nil, err
	}
	r := &Rehearsal{Station: s}
	if err := r.start(context.WithoutCancel(ctx), config, fail); err != nil {
		s.Close()
		return nil, err
	}
	return r, nil
}

func (r *Rehearsal) start(ctx context.Context, config Config, fail func(error)) error {
	if err := r.releaseLeftovers(ctx); err != nil {
		return err
	}
	if config.TrustFile != "" {
		if err := keys.WritePublic(config.TrustFile, r.Trust); err != nil {
			return err
		}
	}
	stream, err := r.Controller.Service()
	if err != nil {
		return err
	}
	if r.Audience, err = r.NewAudience(config.Audience); err != nil {
		return err
	}

	ctx, r.stop = context.WithCancel(ctx)
	r.running, ctx = errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { fail(context.Cause(ctx)) })
	r.running.Go(func() error { return r.Run(ctx) })
	r.running.Go(func() error { return r.transmit(ctx, stream, config) })
	r.running.Go(func() error {
		r.Audience.Run(ctx)
		return nil
	})
	return nil
}

// releaseLeftovers ends what a killed command provisioned. Jobs see to their own instances.
func (r *Rehearsal) releaseLeftovers(ctx context.Context) error {
	instances, err := r.Provider.Instances(ctx)
	for _, instance := range instances {
		if instance.Job == uuid.Nil {
			err = errors.Join(err, r.Provider.ReleaseInstance(ctx, instance.ID))
		}
	}
	return err
}

func (r *Rehearsal) transmit(ctx context.Context, stream *tsmux.Mux, config Config) (err error) {
	out := io.Writer(r.Audience)
	if config.Record != nil {
		recording := bufio.NewWriter(config.Record)
		defer func() { err = errors.Join(err, recording.Flush()) }()
		out = io.MultiWriter(recording, out)
	}
	var pacer tsio.Pacer
	var skipped time.Duration // stream time that took no real time
	packets := make([]byte, 7*tsmux.PacketSize)
	for pacer.Wait(ctx, stream.Now()-skipped) == nil {
		before := stream.Now()
		if _, err := io.ReadFull(stream, packets); err != nil {
			return err
		}
		if _, err := out.Write(packets); err != nil {
			return err
		}
		if config.Unpaced && r.Audience.Loading() {
			skipped += stream.Now() - before
		}
	}
	return nil
}

// Close takes the station off air and stops it.
func (r *Rehearsal) Close() error {
	r.stop()
	defer r.Station.Close()
	return r.running.Wait()
}
