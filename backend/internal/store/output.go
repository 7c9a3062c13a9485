package store

import (
	"bufio"
	"bytes"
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
	blocks, err := outputBlocks(job, options.Block)
	switch {
	case err != nil:
		return err
	case !options.Partial && (job.End == nil || job.End.State != backend.Done):
		return fmt.Errorf("%w: wait for it or resume it, or ask for its partial output", backend.ErrNotDone)
	case options.Files:
		return s.writeFiles(ctx, job, options, w)
	}
	var checkpoints []journal.Checkpoint
	for _, b := range blocks {
		checkpoints = append(checkpoints, job.Blocks[b.Name])
	}
	return s.joinOutputs(ctx, checkpoints, w)
}

// JobOutput writes the outputs of the job's childless blocks, as far as they go.
func (s *Store) JobOutput(ctx context.Context, job *journal.Job, w io.Writer) error {
	return s.Results(ctx, job, backend.ResultOptions{Partial: true}, w)
}

// outputBlocks returns the block with that name or, given none, the childless ones.
func outputBlocks(job *journal.Job, name string) (blocks []*backend.BlockSpec, err error) {
	parents := map[string]bool{}
	for i := range job.Spec.Blocks {
		for _, parent := range job.Spec.Blocks[i].After {
			parents[parent] = true
		}
	}
	for i := range job.Spec.Blocks {
		if b := &job.Spec.Blocks[i]; b.Name == name || name == "" && !parents[b.Name] {
			blocks = append(blocks, b)
		}
	}
	if len(blocks) == 0 {
		return nil, fmt.Errorf("block %.200q %w: the job's status lists its blocks", name, backend.ErrNotFound)
	}
	return blocks, nil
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
	j := s.newJoiner(w)
	defer j.spool.Close()
	if err := s.eachResult(ctx, c.Results, j.add); err != nil {
		return err
	}
	if c.Done {
		return checkComplete(j.next, c.Progress.Records)
	}
	return j.releaseAll()
}

// joiner puts results in order. Those that come early wait in a spool.
type joiner struct {
	w      io.Writer
	next   int64
	early  map[int64]records.Span
	spool  records.Spool
	buffer []byte
}

func (s *Store) newJoiner(w io.Writer) *joiner {
	return &joiner{w: w, early: map[int64]records.Span{}, spool: records.Spool{Dir: s.TempDir}, buffer: make([]byte, 32<<10)}
}

// writeStdout puts the entry's tag, if it has one, before each line, and then ends the last.
func writeStdout(w io.Writer, e *journal.Entry) error {
	if e.Tag == "" {
		_, err := w.Write(e.Stdout())
		return err
	}
	for line := range bytes.Lines(e.Stdout()) {
		if _, err := fmt.Fprintf(w, "%s%s\n", e.Tag, bytes.TrimSuffix(line, []byte("\n"))); err != nil {
			return err
		}
	}
	return nil
}

func (j *joiner) add(e *journal.Entry) error {
	if e.First != j.next {
		start := j.spool.Size()
		err := writeStdout(&j.spool, e)
		j.early[e.First] = records.Span{First: e.First, Count: e.Records, Offset: start, Size: j.spool.Size() - start}
		return err
	}
	err := writeStdout(j.w, e)
	j.next += e.Records
	for span, waits := j.early[j.next]; waits && err == nil; span, waits = j.early[j.next] {
		err = j.release(span)
	}
	if len(j.early) == 0 {
		j.spool.Reset()
	}
	return err
}

// releaseAll writes the results that wait for one which is missing.
func (j *joiner) releaseAll() error {
	for _, first := range slices.Sorted(maps.Keys(j.early)) {
		if err := j.release(j.early[first]); err != nil {
			return err
		}
	}
	return nil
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
				entry.Block = name
				if entry.Lease == 0 && !yield(entry.TaskRecord, nil) {
					return
				}
			}
		}
	}
}
