package boot

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/pna/tuner"
	"github.com/oddci/oddci/tsmux"
)

const (
	saveEvery  = 5 * time.Second
	checkEvery = 250 * time.Millisecond
)

// Manager boots one box.
type Manager struct {
	config Config
	log    zerolog.Logger
	agents *agentStore
	broadcast

	pauseWanted atomic.Bool
	played      int64 // packets
	ended       bool  // the stream
	hasGarbage  bool  // from fetching or starting an agent
	saved       time.Time
	unsaved     bool // the last save failed

	xlet      *xlet // nil while no agent runs
	running   box.Digest
	paused    bool
	crashes   int // in a row
	notBefore time.Time
}

// New returns a manager that has not tuned in.
func New(config Config) *Manager { return &Manager{config: config, log: config.Log} }

// Pause has the agent paused, now or when it starts, or lets it go on. It may be
// called while the manager runs.
func (m *Manager) Pause(paused bool) { m.pauseWanted.Store(paused) }

// Run follows the stream until ctx ends, and then destroys the agent. Under
// [Config.Once] it returns the agent's own end, as an [*exec.ExitError] if it failed.
func (m *Manager) Run(ctx context.Context, stream io.Reader) error {
	if _, err := childAttributes(); err != nil {
		return err
	}
	if len(m.config.Trust) != ed25519.PublicKeySize || m.config.Dir == "" {
		return errors.New("a manager needs the station's public key and a directory of its own")
	}
	var err error
	m.agents, err = openAgentStore(m.config)
	if err != nil {
		return err
	}
	defer m.agents.dir.Close()
	m.verifier = tuner.Verifier{Trust: m.config.Trust, Latest: m.agents.Position}
	m.receiver = m.newReceiver()
	defer m.destroy(false, "the box is switching off")

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	bursts, ended := make(chan []byte), make(chan error, 1)
	go func() { ended <- readBursts(ctx, stream, bursts) }()
	return m.loop(ctx, bursts, ended)
}

func (m *Manager) loop(ctx context.Context, bursts <-chan []byte, ended <-chan error) error {
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	for {
		var ready <-chan struct{}
		var exited <-chan error
		if m.xlet != nil {
			ready, exited = m.xlet.ready, m.xlet.exited
		}
		select {
		case <-ctx.Done():
			return nil
		case packets := <-bursts:
			m.tune(packets)
		case err := <-ended:
			m.ended = true
			if err != nil && ctx.Err() == nil {
				return fmt.Errorf("the tuner: %w", err)
			}
		case <-ready:
			m.xlet.ready, m.paused, m.hasGarbage = nil, true, true
			m.log.Info().Msg("agent: initialised, and paused")
		case err := <-exited:
			m.xlet.endFeed()
			lasted := time.Since(m.xlet.started)
			m.xlet = nil
			if m.config.Once || m.ended && m.config.Recording == "" {
				return err
			}
			m.crashed(err, lasted)
		case <-ticker.C:
			m.showProgress()
			m.endIfStuck()
			if time.Since(m.saved) >= saveEvery {
				m.save()
			}
			m.shrink()
		}
		if err := m.followAIT(); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

func (m *Manager) shrink() {
	if !m.hasGarbage {
		return
	}
	m.hasGarbage = false
	debug.FreeOSMemory()
	if m.config.OnIdle != nil {
		m.config.OnIdle()
	}
}

// save stores the list of agents. It is called now and then, to repair files and to try again.
func (m *Manager) save() {
	err := m.agents.save()
	if err != nil && !m.unsaved {
		m.log.Warn().Err(err).Msg("cannot note which agent to run at the next boot: free some disk space")
	}
	m.saved, m.unsaved = time.Now(), err != nil
}

func (m *Manager) tune(packets []byte) {
	if m.xlet != nil {
		m.xlet.tune(packets)
	}
	for ; len(packets) > 0; packets = packets[tsmux.PacketSize:] {
		m.receiver.Feed((*tsmux.Packet)(packets))
		m.played++
	}
}

func readBursts(ctx context.Context, stream io.Reader, bursts chan<- []byte) error {
	return tuner.EachBurst(stream, func(packets []byte) error {
		select {
		case bursts <- bytes.Clone(packets):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
