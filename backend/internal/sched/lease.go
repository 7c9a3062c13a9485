package sched

import (
	"hash"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/deadline"
	"github.com/oddci/oddci/internal/wire"
)

const (
	firstProbe = 2 * time.Second
	// heardProbe lets a box miss one renewal before it is asked.
	heardProbe = 2*wire.RenewEvery + wire.RenewEvery/2
	maxProbes  = 5
)

type lease struct {
	id       wire.LeaseID
	task     *task
	member   *member
	leased   time.Time
	noted    bool // in the journal
	ended    bool // but its result may still be on its way to the journal
	timer    deadline.Entry[*lease]
	probes   int    // unanswered
	served   int64  // bytes of input
	unheard  int    // its share of flow.unheardBytes
	period   int    // in which that was added
	upload   int    // its share of flow.uploadBytes
	messages int64  // from its box
	stop     func() // ends a run at the station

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
	if earlier, ok := t.takeLapsed(m.peer.id); ok {
		l.id, l.leased = earlier.id, earlier.leased
	}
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
		if s.input, err = b.prepared.Input.Append(s.input[:0], t.span, 0, t.span.Size); err != nil {
			b.job.abort(err)
			return
		}
		message.Input = s.input
	}
	patience := firstProbe << l.probes
	if l.probes == 0 {
		patience = max(patience, 2*b.turnaround)
		l.unheard, l.period = leaseOverhead+len(message.Input)+b.argBytes, s.period
		s.unheardBytes[l.period%2] += l.unheard
	}
	s.leases[l.id] = l
	s.probes.Set(&l.timer, s.now.Add(min(patience, wire.RenewEvery+firstProbe)))
	s.send(l.member.peer.id, message)
}

func (s *Scheduler) send(id box.ID, message wire.TaskMessage) {
	s.message = message.Append(s.message[:0])
	s.Host.Send(id, s.message)
}

func (s *Scheduler) probe(l *lease) {
	if l.probes++; l.probes < maxProbes {
		s.push(l)
		return
	}
	s.rest(l.member.peer, longestRest)
	l.lose()
}

// end takes the lease from its task and its box.
func (l *lease) end() {
	t, p, s := l.task, l.member.peer, l.member.job.s
	l.ended = true
	s.probes.Clear(&l.timer)
	s.heard(l)
	s.endUpload(l)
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

func (l *lease) revoke() {
	l.end()
	l.close()
	l.announce(backend.Revoked)
}

func (l *lease) announce(kind backend.EventKind) {
	l.task.block.job.emit(l.event(kind, l.attempt()))
	l.member.peer.refresh()
}

// lose has the task dealt again, at no cost in retries. The box may only be cut
// off, and still at work, so the lease lapses: until the task is settled, that box
// can take it up again.
func (l *lease) lose() {
	t, s := l.task, l.task.block.job.s
	t.block.progress.Lost++
	l.end()
	l.output.Close()
	delete(s.leases, l.id)
	t.keepLapsed(lapse{l.id, t, l.member.peer.id, l.leased})
	l.announce(backend.Lost)
	if t.block.adaptive && len(t.leases)+len(t.attempts) == 0 {
		t.uncut()
	} else {
		t.file()
	}
}
