package sched

import (
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// maxRefetches is how many times over a box may fetch its input. After that it gets no
	// answer, and its lease expires.
	maxRefetches = 16

	// A lease accounts for a few messages, and one more for every so many bytes.
	leaseMessages   = 16
	bytesPerMessage = 16 << 10
)

// Receive handles a message from a box's wire.Results subject, and may keep its bytes. A
// malformed one is ignored, and one about a lease that the box does not hold is answered
// by Close. It reports whether a lease accounts for the message.
func (s *Scheduler) Receive(sender box.ID, data []byte) (expected bool) {
	message, err := wire.ParseTaskMessage(data)
	if err != nil {
		return false
	}
	if health, ok := message.(wire.Health); ok {
		s.receiveHealth(sender, health)
		return false
	}
	l := s.findLease(sender, message)
	if l == nil {
		return false
	}
	l.messages++
	expected = l.messages <= leaseMessages+l.saveMessages+(l.fetchSize()+int64(l.receivedBytes()))/bytesPerMessage
	if !l.ended {
		s.handleMessage(l, message)
	}
	return expected
}

// findLease returns the sender's lease that the message is about, granted again if it has
// expired. Without one it returns nil.
func (s *Scheduler) findLease(sender box.ID, message wire.TaskMessage) *lease {
	id := message.About()
	if l := s.leases[id]; l != nil && l.holder() == sender {
		return l
	}
	if _, declined := message.(wire.Decline); declined {
		return nil
	}
	if expired, ok := s.expired[id]; ok && expired.holder == sender {
		return s.regrant(expired)
	}
	if s.restoring == 0 { // otherwise the journal may yet have the lease
		s.send(sender, wire.Close{LeaseID: id})
	}
	return nil
}

func (s *Scheduler) handleMessage(l *lease, message wire.TaskMessage) {
	_, fetches := message.(wire.Fetch)
	if fetches && l.fetched > maxRefetches*(l.fetchSize()+wire.MaxPiece) {
		return
	}
	l.probes = 0
	s.flow.acknowledge(&l.unacked)
	switch m := message.(type) {
	case wire.Hold:
		l.journal()
		if l.outgoing != nil {
			l.discardTransfer()
		}
	case wire.Save:
		s.receiveSave(l, m)
	case wire.Decline:
		s.backOff(l.member.node, 0)
		l.expire()
	case wire.Fetch:
		s.sendPiece(l, m)
	case wire.Result:
		s.receivePiece(l, m)
	}
	if !l.ended {
		s.probes.Set(&l.timer, s.now.Add(renewalTimeout))
	}
}

// fetchSize is that of the input and the checkpoint after it.
func (l *lease) fetchSize() int64 {
	if l.saved == nil {
		return l.task.span.Size
	}
	return l.task.span.Size + int64(l.saved.Size)
}

func (s *Scheduler) sendPiece(l *lease, fetch wire.Fetch) {
	size := l.task.span.Size
	if int64(fetch.Offset) >= size {
		s.sendSavedPiece(l, fetch)
		return
	}
	offset := int64(fetch.Offset)
	length := min(int64(fetch.Length), size-offset)
	l.fetched += length
	s.sendWithInput(l.holder(), wire.Piece{LeaseID: l.id, Offset: fetch.Offset}, l.task.payload(offset, length))
}
