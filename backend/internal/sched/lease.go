package sched

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/agenda"
	"github.com/oddci/oddci/internal/wire"
)

const (
	firstProbe = 2 * time.Second
	// heardProbe lets a box miss one renewal before it is asked.
	heardProbe = 2*wire.RenewEvery + wire.RenewEvery/2
	maxProbes  = 5
	// A box may fetch its input this many times over, and a little more.
	refetches = 16
)

type lease struct {
	id     wire.LeaseID
	task   *task
	member *member
	leased time.Time
	ended  bool // but its result may still be on its way to the journal
	timer  agenda.Entry[*lease]
	probes int // unanswered
	served int64
	stop   func() // ends a run at the station

	output   records.Spool
	size     int
	checksum uint32
	digest   hash.Hash // of the output so far, if a verifier needs it
}

// grant leases the task to the member.
func (s *Scheduler) grant(t *task, m *member) *lease {
	b, j := t.block, t.block.job
	s.lastLease++
	l := &lease{id: s.lastLease, task: t, member: m, leased: s.now}
	l.timer.Value = l
	t.leases, m.peer.leases = append(t.leases, l), append(m.peer.leases, l)
	m.leases++
	b.progress.Running++
	if j.firstLease.IsZero() {
		j.firstLease = s.now
	}
	j.emit(l.event(backend.Leased, l.attempt()))
	if verifier := j.plugin.Verifier; verifier != nil && !t.judged {
		t.judged = true
		t.setNeed(max(verifier.Judge(t).Need, 1))
	}
	t.file()
	b.leased.MoveToBack(t.inLeased)
	m.peer.refresh()
	return l
}

func (l *lease) attempt() backend.Attempt {
	return backend.Attempt{Box: l.member.peer.id, Leased: l.leased}
}

func (l *lease) event(kind backend.EventKind, attempt backend.Attempt) backend.Event {
	return backend.Event{Kind: kind, Member: l.member, Block: l.task.block, Task: l.task, Attempt: attempt}
}

// push sends the lease, and asks again if the box stays silent for longer than
// the block's tasks usually take.
func (s *Scheduler) push(l *lease) {
	t, b := l.task, l.task.block
	message := wire.Lease{
		LeaseID: l.id, Instance: b.crew.id, Priority: b.priority, Limits: b.spec.Limits, Args: b.spec.Args, InputSize: int(t.span.Size),
	}
	if t.span.Size <= wire.MaxInline {
		var err error
		if message.Input, err = b.prepared.Input.Read(t.span, 0, t.span.Size); err != nil {
			b.job.abort(err)
			return
		}
	}
	patience := firstProbe << l.probes
	if l.probes == 0 {
		patience = max(patience, 2*b.turnaround)
	}
	s.leases[l.id] = l
	s.probes.Set(&l.timer, s.now.Add(min(patience, wire.RenewEvery+firstProbe)))
	s.send(l.member.peer.id, message)
}

func (s *Scheduler) send(id box.ID, message wire.TaskMessage) {
	s.Host.Send(id, message.Append(make([]byte, 0, 64)))
}

func (s *Scheduler) probe(l *lease) {
	if l.probes++; l.probes < maxProbes {
		s.push(l)
		return
	}
	s.rest(l.member.peer, longestRest)
	l.lose()
}

// Receive handles a message from a box's wire.Results subject. A malformed one is
// ignored, and one about a lease that the box does not hold is answered by Close.
func (s *Scheduler) Receive(id box.ID, data []byte) {
	message, err := wire.ParseTaskMessage(data)
	if err != nil {
		return
	}
	l := s.leases[message.About()]
	if l == nil || l.member.peer.id != id {
		if _, declined := message.(wire.Decline); !declined {
			s.send(id, wire.Close{LeaseID: message.About()})
		}
		return
	}
	if l.ended {
		return
	}
	l.probes = 0
	switch m := message.(type) {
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

func (s *Scheduler) serve(l *lease, fetch wire.Fetch) {
	t := l.task
	if l.served > refetches*(t.span.Size+wire.MaxPiece) {
		s.rest(l.member.peer, longestRest)
		l.lose()
		return
	}
	data, err := t.block.prepared.Input.Read(t.span, min(int64(fetch.Offset), t.span.Size), int64(fetch.Length))
	if err != nil {
		t.block.job.abort(err)
		return
	}
	l.served += int64(len(data))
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
	l.member.peer.lastRest = 0
	l.end()
	l.task.returned(l, attempt)
	l.member.peer.refresh()
}

// end takes the lease from its task and its box.
func (l *lease) end() {
	t, p := l.task, l.member.peer
	l.ended = true
	t.block.job.s.probes.Clear(&l.timer)
	same := func(other *lease) bool { return other == l }
	t.leases, p.leases = slices.DeleteFunc(t.leases, same), slices.DeleteFunc(p.leases, same)
	l.member.leases--
	t.block.progress.Running--
}

// close lets the box forget an ended lease.
func (l *lease) close() {
	l.output.Close()
	if s := l.task.block.job.s; l.stop != nil {
		l.stop()
	} else {
		delete(s.leases, l.id)
		s.send(l.member.peer.id, wire.Close{LeaseID: l.id})
	}
}

func (l *lease) revoke() { l.abandon(backend.Revoked) }

func (l *lease) abandon(kind backend.EventKind) {
	l.end()
	l.close()
	l.task.block.job.emit(l.event(kind, l.attempt()))
	l.member.peer.refresh()
}

// lose has the task dealt again, at no cost in retries.
func (l *lease) lose() {
	t := l.task
	t.block.progress.Lost++
	l.abandon(backend.Lost)
	if t.block.adaptive && len(t.leases)+len(t.attempts) == 0 {
		t.uncut()
	} else {
		t.file()
	}
}
