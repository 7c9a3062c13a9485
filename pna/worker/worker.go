package worker

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// While many boxes wait for slots, no answer is urgent. Messages then leave
// in bursts, which cost NATS and the station far less than single messages.
const (
	manyBoxes  = 64
	burstEvery = 4 * time.Millisecond
)

// Worker drives a [Core] in real time. It is safe for concurrent use.
type Worker struct {
	config Config
	ctx    context.Context
	stop   context.CancelFunc
	slots  sync.WaitGroup
	work   chan started
	drops  atomic.Uint32

	mu        sync.Mutex
	core      *Core
	busy      int // slots
	outbox    []outgoing
	nextBurst time.Time
	timer     *time.Timer
	alarm     time.Time // when the timer fires; zero if it does not
}

type started struct {
	ctx context.Context
	run *Run
}

type outgoing struct {
	id      box.ID
	message []byte
}

// New starts a worker, with a goroutine for each slot.
func New(config Config) *Worker {
	config.Slots = max(config.Slots, 1)
	w := &Worker{config: config, work: make(chan started, config.Slots)}
	w.ctx, w.stop = context.WithCancel(context.Background())
	w.core = NewCore(config.Slots, func(id box.ID, message []byte) { w.outbox = append(w.outbox, outgoing{id, message}) })
	w.timer = time.AfterFunc(time.Hour, func() {
		w.step(func(now time.Time) {
			w.alarm = time.Time{}
			w.core.Advance(now)
		})
	})
	for range config.Slots {
		w.slots.Go(w.serve)
	}
	return w
}

// Receive handles a message from the box's wire.Leases subject. It does not
// block and does not keep message. A malformed one is ignored.
func (w *Worker) Receive(id box.ID, message []byte) {
	parsed, err := wire.ParseTaskMessage(message)
	if err != nil {
		return
	}
	lease, isLease := parsed.(wire.Lease)
	if !isLease {
		w.step(func(now time.Time) { w.core.Receive(now, id, parsed, nil) })
		return
	}
	lease.Input = bytes.Clone(lease.Input)
	for again := true; again; {
		again = w.take(id, lease)
	}
}

// take hands the core a lease, unless a box was dropped since the lookup: that may
// have been this one, which would then run a task of an instance that it has left.
func (w *Worker) take(id box.ID, lease wire.Lease) (again bool) {
	drops := w.drops.Load()
	var assigned *Assignment
	if assignment, busy := w.config.Lookup(id); busy {
		assigned = &assignment
	}
	w.step(func(now time.Time) {
		again = w.drops.Load() != drops
		if !again {
			w.core.Receive(now, id, lease, assigned)
		}
	})
	return again
}

// Drop abandons the tasks of a box that has left its instance or switched off.
func (w *Worker) Drop(id box.ID) {
	w.drops.Add(1)
	w.step(func(now time.Time) { w.core.Drop(now, id) })
}

// Close aborts the running tasks and waits for them.
func (w *Worker) Close() {
	w.mu.Lock()
	w.stop()
	w.timer.Stop()
	w.mu.Unlock()
	w.slots.Wait()
}

// step changes the core, and then does what the core asks for.
func (w *Worker) step(change func(now time.Time)) {
	w.mu.Lock()
	if w.ctx.Err() != nil {
		w.mu.Unlock()
		return
	}
	now := time.Now()
	change(now)
	for ; w.busy < w.config.Slots; w.busy++ {
		run := w.core.Start()
		if run == nil {
			break
		}
		var ctx context.Context
		ctx, run.Abort = context.WithCancel(w.ctx)
		w.work <- started{ctx, run}
	}
	if due, ok := w.core.Deadline(); ok {
		w.wakeBy(due)
	}
	outbox := w.takeOutbox(now)
	w.mu.Unlock()
	for _, out := range outbox {
		w.config.Publish(out.id, out.message)
	}
}

func (w *Worker) wakeBy(due time.Time) {
	if w.alarm.IsZero() || due.Before(w.alarm) {
		w.alarm = due
		w.timer.Reset(time.Until(due))
	}
}

// takeOutbox returns the messages to publish now.
func (w *Worker) takeOutbox(now time.Time) []outgoing {
	outbox := w.outbox
	if len(outbox) == 0 {
		return nil
	}
	if len(w.core.runnable) >= manyBoxes && now.Before(w.nextBurst) {
		w.wakeBy(w.nextBurst)
		return nil
	}
	w.outbox, w.nextBurst = nil, now.Add(burstEvery)
	return outbox
}

func (w *Worker) serve() {
	for {
		select {
		case <-w.ctx.Done():
			return
		case next := <-w.work:
			w.execute(next.ctx, next.run)
		}
	}
}

func (w *Worker) execute(ctx context.Context, run *Run) {
	run.Save = func(checkpoint []byte) { w.step(func(now time.Time) { w.core.Save(now, run, checkpoint) }) }
	w.config.Run(ctx, run, func(output []byte, outcome box.Outcome) {
		w.step(func(now time.Time) { w.core.Finish(now, run, output, outcome) })
	})
	run.Abort()
	w.step(func(now time.Time) {
		w.busy--
		w.core.DropInput(now, run)
	})
}
