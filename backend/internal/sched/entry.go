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
		Subject: b.prepared.Results, Owner: b.job.record.Spec.Owner, Input: b.prepared.Input, Span: t.span,
		Entry: journal.Entry{Seed: t.seed(), TaskRecord: backend.TaskRecord{
			Task:  b.prepared.TaskNumber(b.adaptive, t.span.First),
			First: t.span.First, Records: t.span.Count, Box: a.Box, Leased: a.Leased, Elapsed: a.Returned.Sub(a.Leased),
			WallTime: a.Outcome.WallTime, CPUTime: a.Outcome.CPUTime, PeakMemory: a.Outcome.PeakMemory,
			InputBytes: t.span.Size, OutputBytes: a.OutputBytes, Runs: len(t.attempts),
			ExitCode: a.Outcome.ExitCode, Fault: a.Outcome.Fault,
		}},
	}
	b.keepStderr(&r.Entry, a.Outcome.Stderr)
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
