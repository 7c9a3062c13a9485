package sched

import (
	"time"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/internal/wire"
)

// These bound the station's memory and what it puts on the network, however many
// boxes there are and however slow they or the disk may be.
const (
	// Dealing stops while so many results or bytes wait for the journal, or while
	// so many bytes of leases have had no word from their boxes.
	maxUncommitted      = 20_000
	maxUncommittedBytes = 64 << 20
	maxUnheardBytes     = 16 << 20
	leaseOverhead       = 128
	// A box at work is silent too, so a lease counts only in its own period and the next.
	unheardPeriod = time.Second

	// Results in pieces start only while those under way take less memory than
	// this, and their box has fewer of them than that.
	maxUploadBytes = 256 << 20
	maxBoxUploads  = 32

	// Leases repeated in one tick. While results come in, silence more likely means
	// a queue than a loss, and repeats would lengthen it.
	probesWhenQuiet = 8192
	probesWhenBusy  = 256
)

// flow counts what is under way.
type flow struct {
	uncommitted      int
	uncommittedBytes int64
	unheardBytes     [2]int // by period, in turn
	period           int
	periodEnds       time.Time
	uploadBytes      int
	busy             bool // a result has come in since the last tick
}

func (f *flow) journalBehind() bool {
	return f.uncommitted >= maxUncommitted || f.uncommittedBytes >= maxUncommittedBytes
}

func (f *flow) congested() bool {
	return f.journalBehind() || f.unheardBytes[0]+f.unheardBytes[1] >= maxUnheardBytes
}

// probeBudget returns the leases that this tick may repeat.
func (f *flow) probeBudget() int {
	if f.busy {
		f.busy = false
		return probesWhenBusy
	}
	return probesWhenQuiet
}

// heard takes the lease off the unheard ones.
func (s *Scheduler) heard(l *lease) {
	if s.period-l.period < len(s.unheardBytes) {
		s.relieve(func() { s.unheardBytes[l.period%2] -= l.unheard })
	}
	l.unheard = 0
}

// ageUnheard takes the oldest unheard leases to have arrived.
func (s *Scheduler) ageUnheard() {
	if !s.now.Before(s.periodEnds) {
		s.period, s.periodEnds = s.period+1, s.now.Add(unheardPeriod)
		s.relieve(func() { s.unheardBytes[s.period%2] = 0 })
	}
}

// committed takes a result off the uncommitted ones.
func (s *Scheduler) committed(size int64) {
	s.relieve(func() { s.uncommitted, s.uncommittedBytes = s.uncommitted-1, s.uncommittedBytes-size })
}

// relieve lowers a count, and has every instance dealt if that ends a congestion.
func (s *Scheduler) relieve(lower func()) {
	was := s.congested()
	if lower(); was && !s.congested() {
		for _, in := range s.stalled {
			in.stalled = false
			in.touch()
		}
		s.stalled = nil
	}
}

// admitUpload reports whether there is room for the result that a piece is of. If
// not, the box will send it again.
func (s *Scheduler) admitUpload(l *lease, piece wire.Result) bool {
	p := l.member.peer
	if l.upload > 0 || len(piece.Data) == piece.Size {
		return true
	}
	if s.uploadBytes >= maxUploadBytes || p.uploads >= maxBoxUploads {
		return false
	}
	l.upload = min(piece.Size, records.SpoolMemory)
	s.uploadBytes += l.upload
	p.uploads++
	return true
}

func (s *Scheduler) endUpload(l *lease) {
	if l.upload > 0 {
		s.uploadBytes -= l.upload
		l.member.peer.uploads--
		l.upload = 0
	}
}
