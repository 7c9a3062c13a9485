package store

import (
	"context"
	"errors"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/internal/msglog"
)

// CountResults brings the checkpoints of a job's unfinished blocks up to date with their
// results, and adds the damaged records to the job's. It returns the number of messages
// that it read on each subject.
func (s *Store) CountResults(ctx context.Context, job *journal.Job) (messages map[string]uint64, err error) {
	messages = map[string]uint64{}
	for i := range job.Spec.Blocks {
		spec := &job.Spec.Blocks[i]
		c := job.Blocks[spec.Name]
		if c.Done || c.Results == "" {
			continue
		}
		if c.Progress.Records == 0 {
			c.Progress = s.measure(ctx, job, spec)
		}
		c.Progress, c.Bytes, c.Stderr = backend.Progress{Tasks: c.Progress.Tasks, Records: c.Progress.Records}, 0, 0
		log := &msglog.Counter{Log: s.Log}
		for e, err := range entries(ctx, log, c.Results, job.Reported) {
			switch {
			case errors.Is(err, msglog.ErrDamaged):
				job.Damaged++
			case err != nil:
				return nil, err
			case e.IsResult():
				c.Progress.Done, c.Progress.RecordsDone, c.Bytes = c.Progress.Done+1, c.Progress.RecordsDone+e.Records, c.Bytes+e.OutputBytes
				c.Progress.WithFiles += min(e.FileBytes, 1)
				c.Stderr += int64(len(e.Stderr))
				noteWork(job, e)
			}
		}
		c.Progress.Tasks, c.Progress.Records = max(c.Progress.Tasks, c.Progress.Done), max(c.Progress.Records, c.Progress.RecordsDone)
		job.Blocks[spec.Name], messages[c.Results] = c, log.Messages
	}
	return messages, nil
}

func noteWork(job *journal.Job, e *journal.Entry) {
	if e.Reused {
		return
	}
	job.SawActive(e.Leased.Add(e.Elapsed))
	job.Boxes[e.Box] = struct{}{}
	for _, id := range e.Agreed {
		job.Boxes[id] = struct{}{}
	}
}

// measure counts a block's records and tasks, which checkpoints of the first version lack.
// It runs no pre program, and leaves a bad input for the block to report.
func (s *Store) measure(ctx context.Context, job *journal.Job, spec *backend.BlockSpec) backend.Progress {
	if !spec.Pre.IsZero() {
		return backend.Progress{}
	}
	block := Block{Spec: spec}
	for _, name := range spec.After {
		block.Parents = append(block.Parents, job.Blocks[name])
	}
	input, err := s.cut(ctx, block)
	if err != nil {
		return backend.Progress{}
	}
	defer input.Close()
	return backend.Progress{Records: input.Len, Tasks: input.Grid(spec.Chunk, spec.Tasks).Tasks()}
}
