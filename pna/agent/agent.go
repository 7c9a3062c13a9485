// Package agent drives monitors and their worker in real time, between a tuner
// and the direct channel. A real box is an agent of one; an emulated audience is
// a few agents of many.
//
// It is not a stable API, and may change in any release.
package agent

import (
	"context"
	"crypto/ed25519"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/notify"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/monitor"
	"github.com/oddci/oddci/pna/piececache"
	"github.com/oddci/oddci/pna/worker"
)

// Config is what an agent works with. No callback may call the agent back.
type Config struct {
	Trust  ed25519.PublicKey
	Latest wire.Position // that was heard before a reboot
	Boot   uint32
	Rand   *rand.Rand
	Boxes  int // how many will be added
	// Expected is [monitor.Config]'s.
	Expected bool

	// Prepare gets the sandbox ready for a program.
	Prepare func(context.Context, box.Program) error
	// Pieces, if set, lets the boxes take images in pieces. CacheFailed, if set, is called as
	// [monitor.Config]'s is, but like Prepare it may take its time and call the agent.
	Pieces      monitor.PieceCache
	CacheFailed func(context.Context, box.Program)
	// Run and Slots are [worker.Config]'s.
	Run   worker.RunFunc
	Slots int

	// Publish sends on the direct channel. It must fail, and not queue, while offline.
	Publish func(subject string, message []byte) error
	// Heard, if set, is given each new control file before its first heartbeat.
	Heard func(*wire.Control)
	// Moved, if set, is told when a box changes state.
	Moved func(id box.ID, from, to box.State)

	Log zerolog.Logger
}

// Agent is the boxes behind one tuner. It is safe for concurrent use.
type Agent struct {
	config  Config
	worker  *worker.Worker
	changed notify.Signal
	rareLog zerolog.Logger

	mu      sync.Mutex
	group   *monitor.Group
	tuner   *monitor.Tuner
	pending []func(context.Context) // slow work, for Run to start
}

// New returns an agent without boxes. Add them, and then call [Agent.Run].
func New(config Config) *Agent {
	a := &Agent{config: config, changed: notify.New(), rareLog: config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})}
	group := monitor.Config{
		Trust: config.Trust, Latest: config.Latest, Boot: config.Boot, Rand: config.Rand, Expected: config.Expected,
		Beat:    func(id box.ID, message []byte) bool { return config.Publish(wire.Beats.Subject(id), message) == nil },
		Prepare: func(program box.Program) { a.start(func(ctx context.Context) { a.prepare(ctx, program) }) },
		Moved:   a.moved,
	}
	if config.Pieces != nil {
		group.Pieces, group.CacheFailed = pieceCache{config.Pieces, a}, a.cacheFailed
	}
	a.group = monitor.NewGroup(time.Now(), config.Boxes, group)
	a.tuner = monitor.NewTuner(a.group, a.heard, config.Log)
	a.worker = worker.New(worker.Config{
		// The worker sends again whatever is not acknowledged.
		Publish: func(id box.ID, message []byte) { _ = config.Publish(wire.Results.Subject(id), message) },
		Lookup:  a.lookup,
		Run:     config.Run,
		Slots:   config.Slots,
	})
	return a
}

// Run sends heartbeats and runs tasks until ctx ends.
func (a *Agent) Run(ctx context.Context) {
	var working sync.WaitGroup
	defer working.Wait()
	defer a.worker.Close()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		a.mu.Lock()
		timer.Reset(a.group.Tick(time.Now()))
		a.tuner.UpdateWantedFiles()
		for _, work := range a.pending {
			working.Go(func() { work(ctx) })
		}
		a.pending = nil
		a.mu.Unlock()
		select {
		case <-ctx.Done():
		case <-timer.C:
		case <-a.changed:
		}
	}
}

// Tune takes whole 188-byte packets of the transport stream.
func (a *Agent) Tune(packets []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tuner.Tune(time.Now(), packets)
}

// Loading reports whether any box is waiting for a blob.
func (a *Agent) Loading() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tuner.Loading()
}

// Do works on the monitors: to add boxes, pause or switch them, or look at them.
func (a *Agent) Do(work func(now time.Time, boxes *monitor.Group)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	work(time.Now(), a.group)
	a.changed.Notify()
}

// Connected tells a real box, the only one of its agent, that it has a new connection.
func (a *Agent) Connected() {
	a.Do(func(now time.Time, boxes *monitor.Group) { boxes.Connected(now, 0) })
}

// Reset takes a message from a box's [wire.Resets] subject.
func (a *Agent) Reset(id box.ID, message []byte) {
	if reset, err := wire.ParseReset(message); err == nil {
		a.Do(func(now time.Time, boxes *monitor.Group) { boxes.Reset(now, id, reset) })
	}
}

// Lease takes a message from a box's [wire.Leases] subject.
func (a *Agent) Lease(id box.ID, message []byte) { a.worker.Receive(id, message) }

// Freeze is [worker.Worker.Freeze].
func (a *Agent) Freeze(id box.ID) (started bool) { return a.worker.Freeze(id) }

// Frozen is [worker.Worker.Frozen].
func (a *Agent) Frozen(id box.ID) bool { return a.worker.Frozen(id) }

// Thaw is [worker.Worker.Thaw].
func (a *Agent) Thaw(id box.ID) { a.worker.Thaw(id) }

func (a *Agent) heard(control *wire.Control) {
	if a.config.Heard != nil {
		a.config.Heard(control)
	}
	a.changed.Notify()
}

func (a *Agent) moved(id box.ID, from, to box.State) {
	if from == box.Busy {
		a.worker.Drop(id)
	}
	if a.config.Moved != nil {
		a.config.Moved(id, from, to)
	}
}

func (a *Agent) lookup(id box.ID) (worker.Assignment, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return Assignment(a.group, id)
}

// Assignment returns what a box's worker needs to know of it, if it is busy.
func Assignment(boxes *monitor.Group, id box.ID) (worker.Assignment, bool) {
	status, program, ok := boxes.Program(id)
	if !ok {
		return worker.Assignment{}, false
	}
	return worker.Assignment{Instance: status.Instance, Program: program, Cores: int(status.Attributes.Numbers[box.Cores])}, true
}

// start is called with the lock held.
func (a *Agent) start(work func(context.Context)) {
	a.pending = append(a.pending, work)
	a.changed.Notify()
}

// prepare lets boxes turn busy even with a program that cannot run: its tasks then
// fail with the reason, which the user would otherwise never see. A real box that
// finds itself at fault has paused by then.
func (a *Agent) prepare(ctx context.Context, program box.Program) {
	err := a.config.Prepare(ctx, program)
	if errors.Is(err, piececache.ErrLost) {
		return // it is prepared again once the piece is back
	}
	if err != nil && ctx.Err() == nil {
		a.config.Log.Warn().Err(err).Msg("the image cannot run")
	}
	a.Do(func(now time.Time, boxes *monitor.Group) { boxes.Prepared(now, program) })
}
