package sched

import (
	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
)

func (t *task) seed() box.Seed { return t.block.prepared.Seeding.Task(t.span.First) }

func (t *task) journalEntry(a backend.Attempt) *store.Result {
	b := t.block
	r := &store.Result{
		Subject: b.prepared.Results, Owner: b.job.record.Spec.Owner, Block: b.prepared, Span: t.span,
		Entry: journal.Entry{Seed: t.seed(), TaskRecord: backend.TaskRecord{
			Task:  b.prepared.TaskNumber(t.span.First),
			First: t.span.First, Records: t.span.Count, Box: a.Box, Leased: a.Leased, Elapsed: a.Returned.Sub(a.Leased),
			WallTime: a.Outcome.WallTime, CPUTime: a.Outcome.CPUTime, PeakMemory: a.Outcome.PeakMemory,
			InputBytes: t.span.Size, OutputBytes: a.OutputBytes, Runs: len(t.attempts),
			ExitCode: a.Outcome.ExitCode, Fault: a.Outcome.Fault,
		}},
	}
	b.keepStderr(&r.Entry, a.Outcome.Stderr)
	return r
}

// acceptedEntry names all who returned the newest run's result. If that run was only the
// station's check, the entry is about the box that it confirmed.
func (t *task) acceptedEntry(newest backend.Attempt) *store.Result {
	var agreed []backend.Attempt
	for _, other := range t.attempts[:len(t.attempts)-1] {
		if !other.Outcome.Failed() && other.Result == newest.Result {
			agreed = append(agreed, other)
		}
	}
	main := newest
	if t.checkable && newest.Box == (box.ID{}) && len(agreed) > 0 {
		main, agreed = agreed[0], agreed[1:]
	}
	r := t.journalEntry(main)
	r.Entry.Accounts = []string{main.Lender.Account}
	for _, other := range agreed {
		r.Entry.Agreed = append(r.Entry.Agreed, other.Box)
		r.Entry.Accounts = append(r.Entry.Accounts, other.Lender.Account)
	}
	return r
}

// keepStderr adds a run's stderr to its entry, while the job has room for it.
func (b *block) keepStderr(entry *journal.Entry, stderr []byte) {
	switch size := int64(len(stderr)); {
	case size == 0:
	case b.job.stderrBytes+size > backend.MaxStderrBytes:
		entry.StderrDropped = true
	default:
		entry.Stderr = string(stderr)
		b.setStderrBytes(b.checkpoint.Stderr + size)
	}
}

func (b *block) setStderrBytes(size int64) {
	b.job.stderrBytes += size - b.checkpoint.Stderr
	b.checkpoint.Stderr = size
}
