package sched

import (
	"bytes"
	"crypto/sha256"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// refetches is how many times over a box may fetch its input. After that it gets
// no answer, and its lease runs out.
const refetches = 16

// A lease accounts for a few messages, and one more for every so many bytes.
const (
	leaseMessages   = 16
	bytesPerMessage = 16 << 10
)

// Receive handles a message from a box's wire.Results subject. A malformed one is
// ignored, and one about a lease that the box does not hold is answered by Close.
// It reports whether a lease accounts for the message.
func (s *Scheduler) Receive(id box.ID, data []byte) (expected bool) {
	message, err := wire.ParseTaskMessage(data)
	if err != nil {
		return false
	}
	if health, ok := message.(wire.Health); ok {
		s.hearHealth(id, health)
		return false
	}
	l := s.leaseOf(id, message)
	if l == nil {
		return false
	}
	l.messages++
	expected = l.messages <= leaseMessages+(l.task.span.Size+l.output.Size())/bytesPerMessage
	if !l.ended {
		s.hear(l, message)
	}
	return expected
}

func (s *Scheduler) hear(l *lease, message wire.TaskMessage) {
	if _, fetches := message.(wire.Fetch); fetches && l.served > refetches*(l.task.span.Size+wire.MaxPiece) {
		return
	}
	l.probes = 0
	s.heard(l)
	switch m := message.(type) {
	case wire.Hold:
		l.note()
	case wire.Decline:
		s.rest(l.member.peer, 0)
		l.lose()
	case wire.Fetch:
		s.serve(l, m)
	case wire.Result:
		s.collect(l, m)
	}
	if !l.ended {
		s.probes.Set(&l.timer, s.now.Add(heardProbe))
	}
}

func (s *Scheduler) leaseOf(sender box.ID, message wire.TaskMessage) *lease {
	if l := s.leases[message.About()]; l != nil && l.member.peer.id == sender {
		return l
	}
	if _, declined := message.(wire.Decline); declined {
		return nil
	}
	if l, ok := s.lapsed[message.About()]; ok && l.holder == sender {
		return s.revive(l)
	}
	if s.recalling == 0 {
		s.send(sender, wire.Close{LeaseID: message.About()})
	}
	return nil
}

func (s *Scheduler) serve(l *lease, fetch wire.Fetch) {
	t := l.task
	data, err := t.block.prepared.Input.Append(s.input[:0], t.span, min(int64(fetch.Offset), t.span.Size), int64(fetch.Length))
	if err != nil {
		t.block.job.abort(err)
		return
	}
	s.input, l.served = data, l.served+int64(len(data))
	s.send(l.member.peer.id, wire.Piece{LeaseID: l.id, Offset: fetch.Offset, Data: data})
}

// collect adds a piece to the lease's result.
func (s *Scheduler) collect(l *lease, piece wire.Result) {
	if limit := l.task.block.spec.Limits.Output; limit > 0 && int64(piece.Size) > limit {
		piece.Outcome.Fault = box.TooMuchOutput
	}
	if piece.Outcome.Failed() {
		piece.Size, piece.Offset, piece.Data = 0, 0, nil
		piece.Outcome.Stderr = bytes.Clone(piece.Outcome.Stderr)
	} else {
		piece.Outcome.Stderr = nil
	}
	if !s.admitUpload(l, piece) {
		return
	}
	if l.output.Size() == 0 || piece.Size != l.size || piece.Checksum != l.checksum {
		l.output.Close()
		l.output, l.size, l.checksum = records.Spool{Dir: s.Store.TempDir}, piece.Size, piece.Checksum
		if l.task.block.job.plugin.Verifier != nil {
			l.digest = sha256.New()
		}
	}
	if int64(piece.Offset) == l.output.Size() {
		if _, err := l.output.Write(piece.Data); err != nil {
			l.task.block.job.abort(err)
			return
		}
		if l.digest != nil {
			l.digest.Write(piece.Data)
		}
	}
	if have := int(l.output.Size()); have < l.size {
		s.send(l.member.peer.id, wire.Receipt{LeaseID: l.id, Have: have})
		return
	}
	s.complete(l, piece.Outcome)
}

func (s *Scheduler) complete(l *lease, outcome box.Outcome) {
	b, attempt := l.task.block, l.attempt()
	attempt.Returned, attempt.Outcome, attempt.OutputBytes = s.now, outcome, l.output.Size()
	if l.digest != nil && !outcome.Failed() {
		l.digest.Sum(attempt.Result[:0])
	}
	b.turnaround += (s.now.Sub(l.leased) - b.turnaround) / 8
	l.member.peer.lastRest, s.busy = 0, true
	l.end()
	l.member.setSuspect(outcome.Fault == box.SandboxFailed)
	l.task.returned(l, attempt)
	l.member.peer.refresh()
}
