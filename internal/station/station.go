// Package station wires NATS, a controller, a backend and a provider together.
package station

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/backend/engine"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/broker"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/statedir"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/provider"
)

const keyFile = "station.key"

// Config is how a station runs.
type Config struct {
	Dir  string // its state
	NATS string // the URL of an outside server, in place of the embedded one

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
	Sandbox    *dve.Pool
	Trust      ed25519.PublicKey

	// Connect opens another connection to the direct channel.
	Connect func(...nats.Option) (*nats.Conn, error)

	closers []func()
}

// Open starts everything but the controller's Run.
func Open(ctx context.Context, config Config) (*Station, error) {
	s := &Station{}
	if err := s.open(ctx, config); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Station) open(ctx context.Context, config Config) error {
	dir, err := statedir.Claim(config.Dir)
	if err != nil {
		return err
	}
	s.onClose(func() { _ = dir.Close() })
	key, err := keys.LoadOrCreate(filepath.Join(config.Dir, keyFile))
	if err != nil {
		return err
	}
	s.Trust = keys.Public(key)
	if err := s.startNATS(config); err != nil {
		return err
	}

	// Each has a connection of its own, so that a flood of heartbeats holds up neither results nor commits.
	var beats, tasks, state *nats.Conn
	for name, conn := range map[string]**nats.Conn{"census": &beats, "tasks": &tasks, "state": &state} {
		if *conn, err = s.Connect(nats.Name("oddci " + name)); err != nil {
			return err
		}
		s.onClose((*conn).Close)
	}
	js, err := jetstream.New(state)
	if err != nil {
		return err
	}

	c := config.Controller
	c.Key, c.Boxes, c.JetStream, c.Log = key, beats, js, config.Log
	if s.Controller, err = controller.Open(ctx, c); errors.Is(err, jetstream.ErrJetStreamNotEnabled) {
		return fmt.Errorf("%w: start nats-server with --jetstream", err)
	} else if err != nil {
		return err
	}

	config.Sandbox.Dir = dir.Scratch
	if s.Sandbox, err = dve.NewPool(config.Sandbox); err != nil {
		return err
	}
	s.onClose(func() { _ = s.Sandbox.Close() })

	b := config.Backend
	b.Boxes, b.JetStream, b.Runner, b.TempDir, b.Log = tasks, js, s.Sandbox, dir.Scratch, config.Log
	if s.Provider, err = provider.Open(ctx, s.Controller, b); err != nil {
		return err
	}
	s.onClose(s.Provider.Close)
	return nil
}

func (s *Station) startNATS(config Config) error {
	if config.NATS != "" {
		s.Connect = func(options ...nats.Option) (*nats.Conn, error) {
			conn, err := nats.Connect(config.NATS, append(options, nats.MaxReconnects(-1))...)
			if err != nil {
				return nil, fmt.Errorf("connecting to NATS: %w: check --nats, and that the server is up", err)
			}
			return conn, nil
		}
		return nil
	}
	embedded, err := broker.Start(config.Dir)
	if err != nil {
		return err
	}
	s.onClose(embedded.Close)
	s.Connect = embedded.Connect
	return nil
}

func (s *Station) onClose(closer func()) { s.closers = append(s.closers, closer) }

// Close stops everything, and keeps what is stored.
func (s *Station) Close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}
