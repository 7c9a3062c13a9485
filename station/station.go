// Package station wires NATS, a controller, a backend and a provider together.
//
// It is not a stable API, and may change in any release.
package station

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/backend/engine"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/admission"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/internal/gcpace"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/accountstore"
	"github.com/oddci/oddci/provider/diskspace"
	"github.com/oddci/oddci/provider/tenant"
)

// Config is how a station runs.
type Config struct {
	Dir     string   // its state
	NATS    string   // the URLs of outside servers, in place of the embedded one
	Service *Service // without it the station admits no box, and only this process reaches it

	// The station fills in keys, connections and logs of these.
	Controller controller.Config
	Backend    engine.Config
	Sandbox    dve.Options

	Log zerolog.Logger
}

// Station is running, but transmits only as its stream is read.
type Station struct {
	Provider   *provider.Provider
	Controller *controller.Controller
	Trust      ed25519.PublicKey

	// Only a [Service] has these.
	Gate      *admission.Gate
	Accounts  *accountstore.Store
	Tenants   *tenant.Tenants
	Disk      *diskspace.Budget
	Tokens    Tokens
	Addresses []string // of the direct channel, as they are on air
	WebSocket string   // the embedded server's listener for browsers and cells

	process
	scratch  string
	js       jetstream.JetStream
	replicas int
	lease    *lease
	sandbox  *dve.Pool

	census       atomic.Pointer[controller.Controller] // the gate opens first
	storageFault atomic.Pointer[error]

	life context.Context // ends, with the cause, when the station has to stop
	fail context.CancelCauseFunc
}

// Open starts everything but [Station.Run]. A service on outside servers first
// stands by, for as long as another station holds their lease.
func Open(ctx context.Context, config Config) (*Station, error) {
	config.Sandbox.Workers = cmp.Or(config.Sandbox.Workers, runtime.GOMAXPROCS(0))
	gcpace.Enable()
	s := &Station{process: process{config: config}}
	s.life, s.fail = context.WithCancelCause(context.Background())
	opening, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(s.life, stop)()
	err := s.open(opening)
	err = cmp.Or(context.Cause(s.life), err)
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) {
		err = fmt.Errorf("%w: start nats-server with --jetstream", err)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Station) open(ctx context.Context) (err error) {
	if err := s.claim(); err != nil {
		return err
	}
	if err := s.loadKeys(); err != nil {
		return err
	}
	if err := s.openJetStream(); err != nil {
		return err
	}
	if s.config.Service != nil {
		err = s.openService(ctx)
	} else {
		err = s.openController(ctx)
	}
	if err != nil {
		return err
	}
	return s.openProvider(ctx)
}

func (s *Station) openController(ctx context.Context) (err error) {
	c := s.config.Controller
	c.Key, c.JetStream, c.Replicas, c.Addresses, c.Log = s.keys.Station, s.js, s.replicas, s.Addresses, s.config.Log
	if c.Boxes, err = s.connect(natsserver.Boxes, "census"); err != nil {
		return err
	}
	if s.Gate != nil {
		if c.Link, err = s.connect(natsserver.Boxes, "cells"); err != nil {
			return err
		}
		c.Cells = s.Gate
	}
	s.Controller, err = controller.Open(ctx, c)
	s.census.Store(s.Controller)
	return err
}

func (s *Station) openProvider(ctx context.Context) (err error) {
	s.config.Sandbox.Dir = s.scratch
	if s.sandbox, err = dve.NewPool(s.config.Sandbox); err != nil {
		return err
	}
	s.onClose(func() { _ = s.sandbox.Close() })

	b := s.config.Backend
	b.JetStream, b.Replicas, b.Runner, b.TempDir, b.Log = s.js, s.replicas, s.sandbox, s.scratch, s.config.Log
	if b.Boxes, err = s.connect(natsserver.Boxes, "tasks"); err != nil {
		return err
	}
	if s.Provider, err = provider.Open(ctx, s.Controller, b); err != nil {
		return err
	}
	s.onClose(s.Provider.Close)
	if s.Accounts != nil {
		s.Tenants, err = tenant.Open(ctx, tenant.Config{Provider: s.Provider, Accounts: s.Accounts, JetStream: s.js, Replicas: s.replicas, Fence: s.fence, Disk: s.Disk})
	}
	return err
}

// Run keeps instances at their sizes until ctx ends. After an error, stop
// transmitting at once, and close the station.
func (s *Station) Run(ctx context.Context) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case <-running.Done():
		case <-s.life.Done():
			stop(context.Cause(s.life))
		case <-s.Provider.Done():
			stop(s.Provider.Err())
		}
	}()
	if err := s.Controller.Run(running); err != nil || ctx.Err() != nil {
		return err
	}
	return context.Cause(running)
}

// NewAudience connects emulated boxes in this process. They share the station's sandboxes.
func (s *Station) NewAudience(config emulator.Config) (*emulator.Audience, error) {
	config.Trust, config.Sandbox, config.Workers, config.Log = s.Trust, s.sandbox, s.config.Sandbox.Workers, s.config.Log
	config.Expected = config.Size <= s.config.Controller.Audience
	config.Connect = func(options ...nats.Option) (*nats.Conn, error) { return s.dial(natsserver.Boxes, options...) }
	config.Token = s.Tokens.Fleet
	var err error
	if config.Control, err = wire.VerifyControl(s.Controller.Edition().Control, s.Trust); err != nil {
		return nil, err
	}
	return emulator.New(config)
}

// Received returns how many messages the embedded NATS server has received, or 0 without one.
func (s *Station) Received() int64 {
	if s.embedded == nil {
		return 0
	}
	return s.embedded.Received()
}

// NewAntenna returns a pipe from a transmitter to an audience in this process. It has a buffer,
// so that busy boxes read the stream in bursts: datagram by datagram they would fall behind it.
func NewAntenna() (air io.ReadCloser, antenna io.WriteCloser, err error) { return os.Pipe() }

// Close stops everything, and keeps what is stored.
func (s *Station) Close() {
	s.close()
	s.fail(nil)
}
