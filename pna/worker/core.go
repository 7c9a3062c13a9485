package worker

import (
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/deadline"
	"github.com/oddci/oddci/internal/wire"
)

const (
	leasesPerCore = 256      // far above the station's prefetch: finished ones wait for their Close
	inputBudget   = 32 << 20 // of fetched inputs, beyond one more than there are slots

	// No run starts while so many results, or so many bytes in more results than there
	// are slots, wait for their Close. So a slow station is not flooded with repeats.
	returnWindow = 4096
	outputBudget = 32 << 20
)

// Core is the worker as a passive state machine. [Worker] drives it in real
// time, and simulations in virtual time.
type Core struct {
	slots   int
	publish func(box.ID, []byte)

	boxes    map[box.ID]*boxLeases
	timers   deadline.Queue[*Run]
	unloaded []*Run       // leases that wait for memory to fetch their input into
	runnable []*boxLeases // boxes with a free core and a loaded lease, in turn

	loaded, inputBytes     int
	returning, outputBytes int
}

// boxLeases is a box that has leases.
type boxLeases struct {
	id         box.ID
	cores      int
	occupied   int
	runs       []*Run
	timeout    time.Duration // for a piece, from how long the last ones took
	isRunnable bool          // it is in Core.runnable
	frozen     bool
}

type stage uint8

const (
	unloaded stage = iota
	fetching
	queued
	running
	returning
	ended
)

// Run is a lease on a box. Its exported fields do not change while it runs.
type Run struct {
	wire.Lease
	Box     box.ID
	Program box.Program
	Abort   func()                  // set by the driver; called if the lease ends while it runs
	Save    func(checkpoint []byte) // set by the driver, to call [Core.Save]

	boxLeases *boxLeases
	stage     stage
	timer     deadline.Entry[*Run]
	saving    saving
	transfer
}

// NewCore returns a core that runs so many tasks at once and sends through publish.
func NewCore(slots int, publish func(id box.ID, message []byte)) *Core {
	return &Core{slots: slots, publish: publish, boxes: map[box.ID]*boxLeases{}}
}

// Receive handles a message to a box. For a lease, assigned is what the box is
// doing, and nil unless it is busy.
func (c *Core) Receive(now time.Time, id box.ID, message wire.TaskMessage, assigned *Assignment) {
	run := c.boxes[id].find(message.About())
	if lease, ok := message.(wire.Lease); ok && run == nil {
		c.take(now, id, lease, assigned)
	} else if run != nil {
		switch m := message.(type) {
		case wire.Lease:
			c.answerRepeat(now, run)
		case wire.Piece:
			c.onPiece(now, run, m)
		case wire.Receipt:
			c.onReceipt(now, run, m)
		case wire.Saved:
			c.onSaved(now, run, m)
		case wire.Close:
			if run.stage == returning && len(run.output) > wire.MaxInline {
				run.answered(now)
			}
			c.end(run)
		}
	}
	c.load(now)
}

// answerRepeat answers a lease that the station has sent again.
func (c *Core) answerRepeat(now time.Time, run *Run) {
	switch run.stage {
	case fetching:
		c.fetch(now, run)
	case returning:
		c.upload(now, run)
	default:
		c.send(run, run.status())
	}
}

// status is what a box says of a lease that it has not finished.
func (r *Run) status() wire.TaskMessage {
	if r.boxLeases.frozen {
		return wire.Decline{LeaseID: r.LeaseID}
	}
	return wire.Hold{LeaseID: r.LeaseID}
}

// renew tells the station of such a lease. A piece of a checkpoint does that too.
func (c *Core) renew(now time.Time, run *Run) {
	if run.saving.content != nil && !run.boxLeases.frozen {
		c.sendSave(now, run)
		return
	}
	c.send(run, run.status())
	c.timers.Set(&run.timer, now.Add(wire.RenewEvery))
}

func (h *boxLeases) find(id wire.LeaseID) *Run {
	if h != nil {
		for _, run := range h.runs {
			if run.LeaseID == id {
				return run
			}
		}
	}
	return nil
}

func (c *Core) take(now time.Time, id box.ID, lease wire.Lease, assigned *Assignment) {
	h := c.boxes[id]
	if assigned == nil || assigned.Instance != lease.Instance || h != nil && (h.frozen || len(h.runs) >= leasesPerCore*h.cores) {
		c.publish(id, wire.Decline{LeaseID: lease.LeaseID}.Append(nil))
		return
	}
	if h == nil {
		h = &boxLeases{id: id}
		c.boxes[id] = h
	}
	h.cores = max(assigned.Cores, 1)
	run := &Run{Lease: lease, Box: id, Program: assigned.Program, boxLeases: h}
	run.timer.Value = run
	h.runs = append(h.runs, run)
	if len(run.Input) < run.fetchSize() {
		c.unloaded = append(c.unloaded, run)
		c.timers.Set(&run.timer, now.Add(wire.RenewEvery))
	} else {
		c.enqueue(now, run)
	}
}

func (c *Core) enqueue(now time.Time, run *Run) {
	run.stage = queued
	c.timers.Set(&run.timer, now.Add(wire.RenewEvery))
	c.markRunnable(run.boxLeases)
}

func (c *Core) markRunnable(h *boxLeases) {
	if !h.isRunnable && h.next() != nil {
		h.isRunnable = true
		c.runnable = append(c.runnable, h)
	}
}

// next returns the lease that the box would start now.
func (h *boxLeases) next() (best *Run) {
	if h.occupied >= h.cores {
		return nil
	}
	for _, run := range h.runs {
		if run.stage == queued && (best == nil || run.Priority > best.Priority) {
			best = run
		}
	}
	return best
}

// Start returns a run for a free slot, or nil. The driver reports its end with
// Finish.
func (c *Core) Start() *Run {
	if c.returning >= returnWindow || c.returning > c.slots && c.outputBytes >= outputBudget {
		return nil
	}
	for len(c.runnable) > 0 {
		h := shift(&c.runnable)
		h.isRunnable = false
		if run := h.next(); run != nil {
			run.stage = running
			h.occupied++
			c.markRunnable(h)
			return run
		}
	}
	return nil
}

func shift[T any](queue *[]*T) *T {
	first := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return first
}

// Finish takes the end of a run, and starts to return its result.
func (c *Core) Finish(now time.Time, run *Run, output []byte, outcome box.Outcome) {
	if run.stage != running {
		return
	}
	result := WholeResult(output, outcome)
	run.output, run.outcome, run.checksum, run.fileBytes = result.Data, result.Outcome, result.Checksum, result.FileBytes
	c.startReturn(now, run)
	c.DropInput(now, run)
}

// DropInput frees the input of a run that has read it, for other leases to fetch theirs.
func (c *Core) DropInput(now time.Time, run *Run) {
	run.Input = nil
	c.unload(run)
	c.load(now)
}

func (c *Core) freeCore(h *boxLeases) {
	h.occupied--
	c.markRunnable(h)
}

// Drop abandons a box's leases.
func (c *Core) Drop(now time.Time, id box.ID) {
	for h := c.boxes[id]; h != nil && len(h.runs) > 0; {
		c.end(h.runs[0])
	}
	c.load(now)
}

func (c *Core) end(run *Run) {
	h, was := run.boxLeases, run.stage
	run.stage = ended
	c.timers.Clear(&run.timer)
	c.unload(run)
	if was == returning {
		c.returning--
		c.outputBytes -= len(run.output)
	}
	run.output, run.saving = nil, saving{}
	h.runs = slices.DeleteFunc(h.runs, func(r *Run) bool { return r == run })
	if len(h.runs) == 0 {
		delete(c.boxes, h.id)
	}
	if was == running {
		c.freeCore(h)
	}
	if was == running && run.Abort != nil {
		run.Abort()
	}
}

// Deadline returns when Advance next has something to do.
func (c *Core) Deadline() (time.Time, bool) { return c.timers.Next() }

// Advance renews leases and repeats what has gone unanswered.
func (c *Core) Advance(now time.Time) {
	for run, due := c.timers.Pop(now); due; run, due = c.timers.Pop(now) {
		switch run.stage {
		case fetching:
			run.backOff()
			c.fetch(now, run)
		case returning:
			run.backOff()
			c.upload(now, run)
		default:
			run.backOff()
			c.renew(now, run)
		}
	}
}

func (c *Core) send(run *Run, message wire.TaskMessage) {
	c.publish(run.Box, message.Append(make([]byte, 0, 64)))
}
