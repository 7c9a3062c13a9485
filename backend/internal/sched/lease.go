package sched

import (
	"context"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/deadline"
	"github.com/oddci/oddci/internal/wire"
)

// A probe is the lease sent again, which its box answers whether it had the lease or not.
const (
	firstProbe = 2 * time.Second // it doubles with each probe
	maxProbes  = 4
	// renewalTimeout lets a box that has answered miss one renewal before it is probed.
	renewalTimeout = 2*wire.RenewEvery + wire.RenewEvery/2
)

type lease struct {
	id        wire.LeaseID
	task      *task
	member    *member
	lender    backend.Lender
	granted   time.Time
	journaled bool
	ended     bool // but its result may still be on its way to the journal

	timer    deadline.Entry[*lease] // of the next probe
	probes   int                    // unanswered
	unacked  unacked
	messages int64 // from its box
	fetched  int64 // bytes of input

	result      *result            // nil until the first piece, and once it is committed or discarded
	uploadBytes int                // its part of flow.uploadBytes
	cancelLocal context.CancelFunc // set for a run at the station

	saved *journal.Saved // the checkpoint that it continues, or nil
	savedTransfer
}

func (l *lease) holder() box.ID { return l.member.node.id }

func (l *lease) scheduler() *Scheduler { return l.member.job.s }

func (l *lease) attempt() backend.Attempt {
	return backend.Attempt{Box: l.holder(), Lender: l.lender, Leased: l.granted}
}

func (l *lease) event(kind backend.EventKind, attempt backend.Attempt) backend.Event {
	return backend.Event{Kind: kind, Member: l.member, Block: l.task.block, Task: l.task, Attempt: attempt}
}

func (s *Scheduler) leaseTask(t *task, m *member) { s.sendLease(s.grant(t, m)) }

// grant makes a lease, and sends nothing. A box that had an expired lease of the task gets
// the same id again, so that it need not start over.
func (s *Scheduler) grant(t *task, m *member) *lease {
	b, j := t.block, t.block.job
	s.lastLease++
	m.updateLender()
	l := &lease{id: s.lastLease, task: t, member: m, lender: m.lender, granted: s.now}
	earlier, hadOne := t.takeExpired(m.node.id)
	if hadOne {
		l.id, l.granted = earlier.id, earlier.granted
	}
	l.timer.Value = l
	l.chooseSaved(earlier.saved)
	t.leases = append(t.leases, l)
	m.node.leases = append(m.node.leases, l)
	m.leases++
	b.progress.Running++
	if j.firstLease.IsZero() {
		j.firstLease = s.now
	}
	j.emit(l.event(backend.Leased, l.attempt()))
	if j.plugin.Verifier != nil && !t.judged {
		t.judged = true
		t.setNeed(max(j.plugin.Verifier.Judge(t).Need, 1))
	}
	t.updateLists()
	b.leased.MoveToBack(t.inLeased)
	m.node.refresh()
	return l
}

// sendLease also sets the time of the next probe. The first waits for twice the time that
// the block's tasks usually take.
func (s *Scheduler) sendLease(l *lease) {
	t, b := l.task, l.task.block
	var inline ops.Payload
	if t.span.Size <= wire.MaxInline {
		inline = t.payload(0, t.span.Size)
	}
	wait := firstProbe << l.probes
	if l.probes == 0 {
		wait = max(wait, 2*b.turnaround)
		l.unacked = s.flow.addUnacked(leaseOverhead + int(inline.Length) + textBytes(t.args) + textBytes(b.spec.Env))
	}
	s.leases[l.id] = l
	s.probes.Set(&l.timer, s.now.Add(min(wait, wire.RenewEvery+firstProbe)))
	message := wire.Lease{
		LeaseID: l.id, Instance: b.group.instanceID, Priority: b.priority, Limits: b.spec.Limits, Args: t.args, InputSize: int(t.span.Size),
		Seed: t.seed(), Env: b.spec.Env,
	}
	if l.saved != nil {
		message.CheckpointSize, message.CheckpointChecksum = l.saved.Size, l.saved.Checksum
	}
	s.sendWithInput(l.holder(), message, inline)
}

func textBytes(texts []string) (size int) {
	for _, text := range texts {
		size += len(text)
	}
	return size
}

func (t *task) payload(offset, length int64) ops.Payload {
	b := t.block
	return ops.Payload{Input: b.prepared.Input, Span: t.span, Offset: offset, Length: length, Failed: b.readFailed}
}

func (s *Scheduler) probe(l *lease) {
	if l.probes == maxProbes {
		s.backOff(l.member.node, maxBackoff)
		l.expire()
		return
	}
	l.probes++
	s.sendLease(l)
}

// end takes the lease from its task and its node. The box is told by close.
func (l *lease) end() {
	t, n, s := l.task, l.member.node, l.scheduler()
	l.ended = true
	s.probes.Clear(&l.timer)
	s.flow.acknowledge(&l.unacked)
	l.discardTransfer()
	l.endUpload()
	t.leases = remove(t.leases, l)
	n.leases = remove(n.leases, l)
	l.member.leases--
	t.block.progress.Running--
}

// close lets the box forget an ended lease.
func (l *lease) close() {
	l.discardResult()
	if l.cancelLocal != nil {
		l.cancelLocal()
		return
	}
	s := l.scheduler()
	delete(s.leases, l.id)
	s.send(l.holder(), wire.Close{LeaseID: l.id})
}

// revoke ends a lease that is no longer needed.
func (l *lease) revoke() {
	l.end()
	l.close()
	l.member.job.emit(l.event(backend.Revoked, l.attempt()))
	l.member.node.refresh()
}

// expire ends the lease of a box that has left, declined or fallen silent, and has the task
// assigned again at no cost in retries.
func (l *lease) expire() {
	t := l.task
	t.block.progress.Lost++
	l.end()
	l.discardResult()
	delete(l.scheduler().leases, l.id)
	t.addExpired(expiredLease{l.id, t, l.holder(), l.granted, l.saved})
	l.member.job.emit(l.event(backend.Lost, l.attempt()))
	l.member.node.refresh()
	if t.block.adaptive && len(t.leases)+len(t.attempts)+len(t.saved) == 0 {
		t.uncut() // it was sized for that box
	} else {
		t.updateLists()
	}
}
