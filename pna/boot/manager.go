package boot

import (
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
	"github.com/oddci/oddci/tsmux"
)

const (
	saveEvery = 5 * time.Second
	lookEvery = 250 * time.Millisecond
)

// Manager boots one box.
type Manager struct {
	config Config
	log    zerolog.Logger
	shelf  *shelf
	air

	withheld atomic.Bool
	played   int64 // packets
	ended    bool  // the stream
	littered bool  // with the memory of a download
	saved    time.Time
	unsaved  bool // the last save failed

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
func (m *Manager) Pause(paused bool) { m.withheld.Store(paused) }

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
	if m.shelf, err = openShelf(m.config); err != nil {
		return err
	}
	defer m.shelf.dir.Close()
	m.receiver = m.newReceiver()
	defer m.destroy(false, "the box is switching off")

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	batches, ended := make(chan []byte), make(chan error, 1)
	go func() { ended <- readBatches(ctx, stream, batches) }()
	return m.loop(ctx, batches, ended)
}

func (m *Manager) loop(ctx context.Context, batches <-chan []byte, ended <-chan error) error {
	ticker := time.NewTicker(lookEvery)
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
		case packets := <-batches:
			m.tune(packets)
		case err := <-ended:
			if m.ended = true; ctx.Err() == nil && !errors.Is(err, io.EOF) {
				return fmt.Errorf("the tuner: %w", err)
			}
		case <-ready:
			m.xlet.ready, m.paused = nil, true
			m.log.Info().Msg("agent: initialised, and paused")
		case err := <-exited:
			m.xlet.endFeed()
			lasted := time.Since(m.xlet.started)
			if m.xlet = nil; m.config.Once || m.ended && m.config.Recording == "" {
				return err
			}
			m.crashed(err, lasted)
		case <-ticker.C:
			m.showProgress()
			m.endIfStuck()
			if time.Since(m.saved) >= saveEvery {
				m.save()
			}
			if m.littered {
				m.littered = false
				debug.FreeOSMemory()
			}
		}
		if err := m.steer(); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

// save stores the shelf. It is called now and then, to repair files and to try again.
func (m *Manager) save() {
	err := m.shelf.save()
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

// readBatches passes on whatever packets have arrived together.
func readBatches(ctx context.Context, stream io.Reader, batches chan<- []byte) error {
	var batch []byte
	for packets := tsmux.NewReader(stream); ; {
		packet, err := packets.Next()
		if err != nil {
			return err
		}
		if batch = append(batch, packet[:]...); packets.Buffered() {
			continue
		}
		select {
		case batches <- batch:
			batch = make([]byte, 0, len(batch))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
