// Package emulator stands in for an audience. Every box runs the real monitor,
// with its own id, attributes, timers and heartbeats, and nothing reaches it but
// the transport stream and NATS. Boxes share a few tuners, a connection per
// tuner and cell, a cache of pieces, and a pool of real sandboxes.
package emulator

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/tempdir"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/agent"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/pna/monitor"
	"github.com/oddci/oddci/pna/piececache"
)

// MaxSize is the largest audience of one process. A box takes about 64 bytes here.
const MaxSize = 100_000_000

const maxTuners = 4

// Config is how an audience behaves and what it works with.
type Config struct {
	Population
	Conduct
	Loss  float64 // the share of packets that each tuner loses
	Churn float64 // the share of the audience that switches off, and on, per minute

	// Expected skips slow start, for an audience whose size the controller has been told.
	Expected bool

	Trust ed25519.PublicKey
	// Control says where the cells are at the start. From then on the broadcast does.
	Control *wire.Control
	Token   string // admits the audience there
	// Connect, if set, reaches the cell of a station in this process.
	Connect func(...nats.Option) (*nats.Conn, error)

	Sandbox *dve.Pool
	Workers int // the sandboxes in that pool
	Log     zerolog.Logger
}

// Audience is emulated boxes. Write the transport stream to it while it runs.
type Audience struct {
	config Config
	total  int // with the spare boxes that are off
	tuners []*sharedTuner
	links  *links
	dir    *tempdir.Dir
	pieces *piececache.Cache // of all tuners

	busy        atomic.Int64
	woken, peak atomic.Int64 // loading or busy
}

// New connects an audience whose boxes have heard nothing yet.
func New(config Config) (*Audience, error) {
	if config.Size < 1 || config.Size > MaxSize {
		return nil, fmt.Errorf("an audience of %d cannot be emulated: give 1 to %d boxes", config.Size, MaxSize)
	}
	a := &Audience{config: config, total: config.Size}
	if config.Churn > 0 {
		a.total += max(config.Size/sparesPer, 1)
	}
	var err error
	if a.dir, err = tempdir.Make("", "pieces"); err != nil {
		return nil, fmt.Errorf("making the audience's cache: %w", err)
	}
	// The sandbox keeps its own limit, since others may share it.
	a.pieces = piececache.Open(piececache.Config{Dir: filepath.Join(a.dir.Path, "cache"), Limit: cacheSize, TrimUnpacked: func(int64) {}})
	a.links = newLinks(a)
	count := min(maxTuners, a.total)
	for i := range count {
		a.addTuner(i*a.total/count, (i+1)*a.total/count)
	}
	a.populate()
	if err := a.links.connect(cmp.Or(config.Control, &wire.Control{})); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *Audience) addTuner(first, end int) {
	number := len(a.tuners)
	boxes := agent.New(agent.Config{
		Expected: a.config.Expected,
		Trust:    a.config.Trust,
		Boot:     uint32(time.Now().Unix()), // above that of any earlier run with these ids
		Rand:     a.config.random(streamTimers + uint64(first)),
		Boxes:    end - first,
		Prepare:  a.config.Sandbox.Prepare,
		Pieces:   tunerPieces{a.pieces, map[box.Digest]bool{}},
		Run:      a.runner(),
		Slots:    a.config.Workers,
		Publish:  func(subject string, message []byte) error { return a.links.publish(number, subject, message) },
		Heard:    a.links.follow,
		Moved:    a.count,
		Log:      a.config.Log.Level(max(a.config.Log.GetLevel(), zerolog.WarnLevel)),
	})
	t := newSharedTuner(boxes, a.config.Loss, a.config.random(streamReception+uint64(first)))
	t.first, t.end = first, end
	a.tuners = append(a.tuners, t)
}

func (a *Audience) populate() {
	var adding sync.WaitGroup
	for _, t := range a.tuners {
		adding.Go(func() {
			t.Do(func(_ time.Time, group *monitor.Group) {
				for i := t.first; i < t.end; i++ {
					group.Add(a.config.id(i, a.total), a.config.attributes(i), i < a.config.Size)
				}
			})
		})
	}
	adding.Wait()
}

func (a *Audience) subscribe(conn *nats.Conn) error {
	for topic, take := range map[wire.Topic]func(*agent.Agent, box.ID, []byte){
		wire.Resets: (*agent.Agent).Reset,
		wire.Leases: (*agent.Agent).Lease,
	} {
		subscription, err := conn.Subscribe(topic.Wildcard(wire.Emulated), func(message *nats.Msg) {
			// Other audiences may share the station.
			if id, ok := wire.BoxOf(message.Subject); ok && id == a.config.id(indexOf(id, a.total), a.total) {
				take(a.tunerOf(indexOf(id, a.total)).Agent, id, message.Data)
			}
		})
		if err != nil {
			return err
		}
		// Each box would have a queue of its own, and the backend bounds what it sends to each.
		if err := subscription.SetPendingLimits(-1, -1); err != nil {
			return err
		}
	}
	return errors.Join(conn.Flush(), conn.LastError()) // a server refuses a subscription only afterwards
}

func (a *Audience) tunerOf(index int) *sharedTuner {
	i := len(a.tuners) - 1
	for a.tuners[i].first > index {
		i--
	}
	return a.tuners[i]
}

// Run keeps the boxes going until ctx ends, and then disconnects them.
func (a *Audience) Run(ctx context.Context) {
	defer a.close()
	var running sync.WaitGroup
	for _, t := range a.tuners {
		running.Go(func() { t.Run(ctx) })
	}
	if a.config.Churn > 0 {
		a.churn(ctx)
	}
	running.Wait()
}

// Write delivers whole 188-byte packets to every tuner.
func (a *Audience) Write(packets []byte) (int, error) {
	for _, t := range a.tuners {
		t.receive(packets)
	}
	return len(packets), nil
}

// Busy returns how many boxes are truly busy, which the station knows only as far as heartbeats tell.
func (a *Audience) Busy() int { return int(a.busy.Load()) }

// Loading reports whether any tuner is waiting for an image.
func (a *Audience) Loading() bool {
	for _, t := range a.tuners {
		if t.Loading() {
			return true
		}
	}
	return false
}

func (a *Audience) count(_ box.ID, from, to box.State) {
	if from == box.Busy {
		a.busy.Add(-1)
	} else if to == box.Busy {
		a.busy.Add(1)
	}
	switch was, is := from == box.Loading || from == box.Busy, to == box.Loading || to == box.Busy; {
	case was && !is:
		a.woken.Add(-1)
	case is && !was:
		woken := a.woken.Add(1)
		for peak := a.peak.Load(); woken > peak && !a.peak.CompareAndSwap(peak, woken); {
			peak = a.peak.Load()
		}
	}
}

func (a *Audience) close() {
	a.links.close()
	_ = a.dir.Remove() // or else the next audience does
}

// One seed gives independent streams of randomness. A tuner adds its first box's index.
const (
	streamTimers = iota << 32
	streamReception
	streamChurn
)

func (p *Population) random(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(p.Seed, stream)) }
