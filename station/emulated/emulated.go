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
	"os/exec"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/station"
)

// Config is what to run.
type Config struct {
	Station  station.Config
	Audience emulator.Config // Start connects it to the station

	// Cells, if above 0, splits the audience over so many processes. Oddci returns the command that runs one.
	Cells int
	Oddci func(args ...string) *exec.Cmd

	Unpaced   bool      // while boxes wait for an image, send as fast as they read
	Record    io.Writer // if set, gets the stream
	TrustFile string    // if set, gets the station's public key
}

// Station is a station on air, and its audience.
type Station struct {
	*station.Station
	Audience *emulator.Audience

	running *errgroup.Group
	stop    context.CancelFunc
	cells   []*cell
}

// Start goes on air until Close, whatever becomes of ctx, so that an interrupted
// command can still dismantle its instance. If a part breaks, fail is called.
func Start(ctx context.Context, config Config, fail func(error)) (*Station, error) {
	config.Station.Controller.Rehearsal = true
	config.Station.Controller.Audience = config.Audience.Size
	config.Station.Backend.CancelInterrupted = true
	if config.Cells > 0 {
		config.Station.Controller.Shards, config.Station.Service = &box.Shards{}, LoopbackService()
	}
	opened, err := station.Open(ctx, config.Station)
	if err != nil {
		return nil, err
	}
	s := &Station{Station: opened}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.running, running = errgroup.WithContext(running)
	s.stop = stop
	s.running.Go(func() error { return s.Run(running) })
	if err = s.startCells(ctx, config); err == nil {
		err = s.start(running, config, fail)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Station) start(ctx context.Context, config Config, fail func(error)) error {
	if err := s.releaseLeftovers(ctx); err != nil {
		return err
	}
	if config.TrustFile != "" {
		if err := keys.WritePublic(config.TrustFile, s.Trust); err != nil {
			return err
		}
	}
	var err error
	if s.Audience, err = s.NewAudience(config.Audience); err != nil {
		return err
	}
	air, antenna, err := station.NewAntenna()
	if err != nil {
		return err
	}

	context.AfterFunc(ctx, func() { fail(context.Cause(ctx)) })
	s.running.Go(func() error {
		defer antenna.Close()
		return s.transmit(ctx, antenna, config)
	})
	s.running.Go(func() error {
		defer air.Close()
		return s.Audience.Watch(ctx, air)
	})
	return nil
}

// releaseLeftovers ends what a killed command provisioned. Jobs see to their own instances.
func (s *Station) releaseLeftovers(ctx context.Context) error {
	instances, err := s.Provider.Instances(ctx)
	for _, instance := range instances {
		if instance.Job == uuid.Nil {
			err = errors.Join(err, s.Provider.ReleaseInstance(ctx, instance.ID))
		}
	}
	return err
}

func (s *Station) transmit(ctx context.Context, out io.Writer, config Config) (err error) {
	if config.Record != nil {
		recording := bufio.NewWriter(config.Record)
		defer func() { err = errors.Join(err, recording.Flush()) }()
		out = io.MultiWriter(recording, out)
	}
	options := playout.Options{Paced: true, Output: out, Log: zerolog.Nop()}
	if config.Unpaced {
		options.Hurry = s.Audience.Loading
	}
	engine, err := playout.New(s.Plan(0), options)
	if err != nil {
		return err
	}
	defer engine.Close()
	return engine.Run(ctx)
}

// Close takes the station off air and stops it.
func (s *Station) Close() error {
	s.stop()
	defer s.Station.Close()
	defer s.stopCells()
	return s.running.Wait()
}
