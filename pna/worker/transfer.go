package worker

import (
	"iter"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// Pieces start small, for a slow channel, and double while they are answered quickly.
const (
	firstPiece   = 32 << 10
	firstTimeout = 2 * time.Second
	quickAnswer  = firstTimeout / 2
)

// transfer is the state of a lease's input coming in, and then of its result
// going out. One piece is under way at a time.
type transfer struct {
	reserved bool // its input counts toward the budget
	piece    int
	timeout  time.Duration
	asked    time.Time // when the piece under way was first asked for or sent

	output       []byte
	outcome      box.Outcome
	checksum     uint32
	fileBytes    int
	acknowledged int
}

// fetchSize is that of the input and the checkpoint after it.
func (r *Run) fetchSize() int { return r.InputSize + r.CheckpointSize }

// begin starts to move so many bytes.
func (r *Run) begin(now time.Time, size int) {
	r.piece, r.timeout, r.asked = firstPiece, firstTimeout, now
	if size > wire.MaxInline {
		r.timeout = max(r.timeout, r.boxLeases.timeout)
	}
}

// answered sets the retransmission timeout to four times what the last piece took,
// since the next may be twice the size, and wait behind another lease's.
func (r *Run) answered(now time.Time) {
	took, h := now.Sub(r.asked), r.boxLeases
	h.timeout = min(max(4*took, (h.timeout*3/4).Truncate(time.Millisecond), firstTimeout), wire.RenewEvery)
	r.piece, r.timeout, r.asked = nextPiece(r.piece, took), h.timeout, now
}

func nextPiece(piece int, took time.Duration) int {
	if took > quickAnswer {
		return piece
	}
	return min(2*piece, wire.MaxPiece)
}

// Pieces yields the sizes of the pieces, at least one, in which so many bytes travel
// over a channel that takes so long to answer each.
func Pieces(size int, takes func(piece int) time.Duration) iter.Seq[int] {
	return func(yield func(int) bool) {
		for piece := firstPiece; yield(min(size, piece)) && size > piece; piece = nextPiece(piece, takes(piece)) {
			size -= piece
		}
	}
}

func (t *transfer) backOff() {
	t.piece, t.timeout = max(t.piece/2, firstPiece), min(2*t.timeout, wire.RenewEvery)
}

// load starts to fetch as many inputs as memory allows.
func (c *Core) load(now time.Time) {
	for len(c.unloaded) > 0 {
		run := c.unloaded[0]
		if run.stage == unloaded && c.loaded > c.slots && c.inputBytes+run.fetchSize() > inputBudget {
			return
		}
		shift(&c.unloaded)
		if run.stage == unloaded {
			c.loaded++
			c.inputBytes += run.fetchSize()
			run.stage, run.reserved, run.Input = fetching, true, append(make([]byte, 0, run.fetchSize()), run.Input...)
			run.begin(now, run.fetchSize())
			c.fetch(now, run)
		}
	}
}

func (c *Core) unload(run *Run) {
	if run.reserved {
		run.reserved = false
		c.loaded--
		c.inputBytes -= run.fetchSize()
	}
}

func (c *Core) fetch(now time.Time, run *Run) {
	have := len(run.Input)
	c.ask(now, run, wire.Fetch{LeaseID: run.LeaseID, Offset: have, Length: min(run.piece, run.fetchSize()-have)})
}

// ask sends a message that is repeated unless it is answered. The lease's id
// spreads the repeats of a crowd of boxes.
func (c *Core) ask(now time.Time, run *Run, message wire.TaskMessage) {
	c.send(run, message)
	c.timers.Set(&run.timer, now.Add(run.timeout+run.timeout*time.Duration(run.LeaseID%64)/256))
}

func (c *Core) onPiece(now time.Time, run *Run, piece wire.Piece) {
	if run.stage != fetching || piece.Offset != len(run.Input) || piece.Offset+len(piece.Data) > run.fetchSize() {
		return
	}
	run.answered(now)
	run.Input = append(run.Input, piece.Data...)
	checkpointLost := len(piece.Data) == 0 && piece.Offset >= run.InputSize
	if len(run.Input) == run.fetchSize() || checkpointLost {
		c.enqueue(now, run)
		return
	}
	c.fetch(now, run)
}

func (c *Core) startReturn(now time.Time, run *Run) {
	run.stage = returning
	c.returning++
	c.outputBytes += len(run.output)
	c.freeCore(run.boxLeases)
	switch {
	case !run.outcome.Failed():
		run.saving = saving{}
	case run.saving.next != nil:
		run.beginSave(now, run.saving.next)
	}
	run.saving.repeats = 0
	run.begin(now, len(run.output))
	c.upload(now, run)
}

// upload sends the next piece of a result, but first the last checkpoint of a run that has failed.
func (c *Core) upload(now time.Time, run *Run) {
	if run.saving.content != nil && run.saving.repeats <= maxSaveRepeats {
		c.sendSave(now, run)
		return
	}
	rest := run.output[run.acknowledged:]
	c.ask(now, run, wire.Result{
		LeaseID: run.LeaseID, Outcome: run.outcome, Size: len(run.output), Checksum: run.checksum,
		Offset: run.acknowledged, Data: rest[:min(len(rest), run.piece)], FileBytes: run.fileBytes,
	})
}

func (c *Core) onReceipt(now time.Time, run *Run, receipt wire.Receipt) {
	if run.stage != returning || receipt.Have == run.acknowledged || receipt.Have > len(run.output) {
		return
	}
	run.acknowledged = receipt.Have
	if run.acknowledged < len(run.output) {
		run.answered(now)
		c.upload(now, run)
	}
}
