package store

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/internal/blobstore"
)

// Results writes the output that the options pick.
func (s *Store) Results(ctx context.Context, job *journal.Job, options backend.ResultOptions, w io.Writer) error {
	known := slices.ContainsFunc(job.Spec.Blocks, func(b backend.BlockSpec) bool { return b.Name == options.Block })
	switch {
	case options.Block != "" && !known:
		return fmt.Errorf("block %.200q %w: the job's status lists its blocks", options.Block, backend.ErrNotFound)
	case !options.Partial && (job.End == nil || job.End.State != backend.Done):
		return fmt.Errorf("%w: wait for it or resume it, or ask for its partial output", backend.ErrNotDone)
	case options.Block == "":
		return s.JobOutput(ctx, job, w)
	}
	return s.joinOutputs(ctx, []journal.Checkpoint{job.Blocks[options.Block]}, w)
}

// JobOutput writes the outputs of the job's childless blocks, as far as they go.
func (s *Store) JobOutput(ctx context.Context, job *journal.Job, w io.Writer) error {
	parents := map[string]bool{}
	for i := range job.Spec.Blocks {
		for _, name := range job.Spec.Blocks[i].After {
			parents[name] = true
		}
	}
	var childless []journal.Checkpoint
	for i := range job.Spec.Blocks {
		if name := job.Spec.Blocks[i].Name; !parents[name] {
			childless = append(childless, job.Blocks[name])
		}
	}
	return s.joinOutputs(ctx, childless, w)
}

func (s *Store) joinOutputs(ctx context.Context, blocks []journal.Checkpoint, w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	for _, block := range blocks {
		if err := s.blockOutput(ctx, block, buffered); err != nil {
			return rerunHint(block.Name, err)
		}
	}
	return buffered.Flush()
}

// blockOutput writes a block's output or, if it has none yet, its results so far.
func (s *Store) blockOutput(ctx context.Context, c journal.Checkpoint, w io.Writer) error {
	if !c.Output.IsZero() {
		blob, err := s.Blobs.Store.Get(ctx, blobstore.Backend, c.Output)
		if err == nil {
			_, err = io.Copy(w, blob)
		}
		return err
	}
	j := joiner{w: w, early: map[int64]records.Span{}, spool: records.Spool{Dir: s.TempDir}, buffer: make([]byte, 32<<10)}
	defer j.spool.Close()
	if err := s.eachResult(ctx, c.Results, j.add); err != nil {
		return err
	}
	if c.Done {
		return checkComplete(j.next, c.Progress.Records)
	}
	for _, first := range slices.Sorted(maps.Keys(j.early)) {
		if err := j.release(j.early[first]); err != nil {
			return err
		}
	}
	return nil
}

// joiner puts results in order. Those that come early wait in a spool.
type joiner struct {
	w      io.Writer
	next   int64
	early  map[int64]records.Span
	spool  records.Spool
	buffer []byte
}

func (j *joiner) add(e *journal.Entry) error {
	if e.First != j.next {
		j.early[e.First] = records.Span{First: e.First, Count: e.Records, Offset: j.spool.Size(), Size: e.OutputBytes}
		_, err := j.spool.Write(e.Output)
		return err
	}
	_, err := j.w.Write(e.Output)
	j.next += e.Records
	for span, waits := j.early[j.next]; waits && err == nil; span, waits = j.early[j.next] {
		err = j.release(span)
	}
	if len(j.early) == 0 {
		j.spool.Reset()
	}
	return err
}

func (j *joiner) release(span records.Span) error {
	delete(j.early, span.First)
	j.next = span.End()
	_, err := io.CopyBuffer(struct{ io.Writer }{j.w}, io.NewSectionReader(&j.spool, span.Offset, span.Size), j.buffer)
	return err
}

// TaskLog yields the job's finished and failed tasks, block by block.
func (s *Store) TaskLog(ctx context.Context, job *journal.Job) iter.Seq2[backend.TaskRecord, error] {
	return func(yield func(backend.TaskRecord, error) bool) {
		for i := range job.Spec.Blocks {
			name := job.Spec.Blocks[i].Name
			for entry, err := range entries(ctx, s.Log, job.Blocks[name].Results, job.Reported) {
				if err != nil {
					yield(backend.TaskRecord{}, rerunHint(name, err))
					return
				}
				if entry.Block = name; entry.Lease == 0 && !yield(entry.TaskRecord, nil) {
					return
				}
			}
		}
	}
}
