package sched

import (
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
	unheardBytes     int
	uploadBytes      int
	busy             bool // a result has come in since the last tick
}

func (f *flow) journalBehind() bool {
	return f.uncommitted >= maxUncommitted || f.uncommittedBytes >= maxUncommittedBytes
}

func (f *flow) congested() bool { return f.journalBehind() || f.unheardBytes >= maxUnheardBytes }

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
	s.relieve(func() { s.unheardBytes, l.unheard = s.unheardBytes-l.unheard, 0 })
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
