package store

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/internal/msglog"
)

// Follow writes an output as its results become durable, in order, until the job stops. Then
// it writes those that were waiting for an earlier one, as a partial output has them.
//
// Wait returns when there may be more to read. It reports false once the job has stopped.
func (s *Store) Follow(ctx context.Context, job *journal.Job, block string, wait func() (running bool, err error), w io.Writer) error {
	blocks, err := outputBlocks(job, block)
	if err != nil {
		return err
	}
	f := follower{store: s, job: job, running: job.End == nil, wait: wait, w: bufio.NewWriterSize(w, 64<<10)}
	for _, spec := range blocks {
		if err := f.followBlock(ctx, spec); err != nil {
			return rerunHint(spec.Name, err)
		}
	}
	for f.running && err == nil {
		err = f.pause()
	}
	return errors.Join(err, f.w.Flush())
}

type follower struct {
	store   *Store
	job     *journal.Job
	running bool
	wait    func() (bool, error)
	w       *bufio.Writer
}

func (f *follower) pause() (err error) {
	if err = f.w.Flush(); err == nil {
		f.running, err = f.wait()
	}
	return err
}

func (f *follower) followBlock(ctx context.Context, spec *backend.BlockSpec) error {
	streams := spec.HasTasks() && spec.Post.IsZero()
	for {
		c := f.job.Blocks[spec.Name]
		if c.Done || !f.running {
			return f.store.blockOutput(ctx, c, f.w)
		}
		if streams && c.Results != "" && c.Progress.Records > 0 {
			return f.followResults(ctx, c)
		}
		err := f.pause()
		if err == nil {
			f.job, err = journal.LoadJob(ctx, f.store.Log, f.job.ID)
		}
		if err != nil {
			return err
		}
	}
}

func (f *follower) followResults(ctx context.Context, c journal.Checkpoint) (err error) {
	j := f.store.newJoiner(f.w)
	defer j.spool.Close()
	var after uint64
	for {
		if after, err = f.readMore(ctx, c.Results, after, j); err != nil {
			return err
		}
		if !f.running || j.next == c.Progress.Records {
			break
		}
		if err := f.pause(); err != nil {
			return err
		}
	}
	// A later block may have started or ended meanwhile.
	if f.job, err = journal.LoadJob(ctx, f.store.Log, f.job.ID); err != nil {
		return err
	}
	if now := f.job.Blocks[c.Name]; now.Done && now.Results == c.Results {
		return checkComplete(j.next, c.Progress.Records)
	}
	return j.releaseAll()
}

// readMore joins the results after a sequence number, and returns the last that it has read.
func (f *follower) readMore(ctx context.Context, subject string, after uint64, j *joiner) (uint64, error) {
	for record, err := range msglog.Read(ctx, f.store.Log, subject, after) {
		batch, err := parseRecord(record, err, math.MaxUint64)
		for i := 0; i < len(batch) && err == nil; i++ {
			if batch[i].IsResult() {
				err = j.add(&batch[i])
			}
		}
		if err != nil {
			return after, err
		}
		after = record.Sequence
	}
	return after, nil
}
