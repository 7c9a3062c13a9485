package sched

import "time"

// Flow control. These limits bound the station's memory and what it puts on the network,
// however many boxes there are and however slow they or the disk may be.
const (
	// No task is assigned while so many results or bytes wait for the journal.
	maxUncommitted      = 20_000
	maxUncommittedBytes = 64 << 20

	// Nor while so many bytes of leases are unacknowledged. A box at work is silent too, so a
	// lease counts only in the period in which it was sent, and in the next.
	maxUnackedBytes = 16 << 20
	leaseOverhead   = 128
	ackPeriod       = time.Second

	// A result in pieces starts only while those under way take less memory than this, and
	// its box has fewer of them than that.
	maxUploadBytes = 256 << 20
	maxBoxUploads  = 32

	// No piece of a checkpoint is taken while so many are being written, so that they leave the disk to results.
	maxStoringSaved = 32

	// The driver hands in no message while so many operations or bytes wait for it.
	maxBatchLength = 16_384
	maxBatchBytes  = 16 << 20

	// The probes of one tick. While results come in, silence more likely means a queue than a
	// loss, and probes would lengthen it.
	probesWhenQuiet = 8192
	probesWhenBusy  = 256
)

// flow counts what is under way.
type flow struct {
	uncommitted      int
	uncommittedBytes int64
	unackedBytes     [2]int // by period, in turn
	period           int
	periodEnds       time.Time
	uploadBytes      int
	storingSaved     int
	batchBytes       int
	busy             bool        // a result has come in since the last tick
	stalled          []*instance // they wait for the congestion to end
}

// unacked is one lease's part of flow.unackedBytes.
type unacked struct{ bytes, period int }

func (f *flow) journalBehind() bool {
	return f.uncommitted >= maxUncommitted || f.uncommittedBytes >= maxUncommittedBytes
}

func (f *flow) congested() bool {
	return f.journalBehind() || f.unackedBytes[0]+f.unackedBytes[1] >= maxUnackedBytes
}

func (f *flow) stall(in *instance) {
	if !in.stalled {
		in.stalled = true
		f.stalled = append(f.stalled, in)
	}
}

func (f *flow) resumeStalled() {
	if f.congested() {
		return
	}
	for _, in := range f.stalled {
		in.stalled = false
		in.markDirty()
	}
	f.stalled = nil
}

// tick takes the leases of the period before last to have arrived.
func (f *flow) tick(now time.Time) {
	if !now.Before(f.periodEnds) {
		f.period++
		f.periodEnds = now.Add(ackPeriod)
		f.unackedBytes[f.period%2] = 0
		f.resumeStalled()
	}
}

func (f *flow) takeProbeBudget() int {
	if f.busy {
		f.busy = false
		return probesWhenBusy
	}
	return probesWhenQuiet
}

func (f *flow) addUnacked(bytes int) unacked {
	f.unackedBytes[f.period%2] += bytes
	return unacked{bytes, f.period}
}

func (f *flow) acknowledge(u *unacked) {
	if f.period-u.period < len(f.unackedBytes) {
		f.unackedBytes[u.period%2] -= u.bytes
		f.resumeStalled()
	}
	u.bytes = 0
}

func (f *flow) beginCommit(bytes int64) {
	f.uncommitted++
	f.uncommittedBytes += bytes
}

func (f *flow) endCommit(bytes int64) {
	f.uncommitted--
	f.uncommittedBytes -= bytes
	f.resumeStalled()
}
