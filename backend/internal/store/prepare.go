package store

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/taskargs"
)

// Block is a block whose parents are done.
type Block struct {
	Job      uuid.UUID
	Owner    string
	Spec     *backend.BlockSpec
	Recipe   string
	Seeding  journal.Seeding
	Reuse    bool // other jobs' results too
	Adaptive bool
	Recall   bool // it was running before a restart, so boxes may still hold leases
	Parents  []journal.Checkpoint
}

// Prepared is a block's records, and what is known of their results.
type Prepared struct {
	Input   *records.Input // the caller closes it
	Grid    records.Grid
	Results string          // their subject; empty for a block without tasks
	Gaps    []Interval      // the records that lack a result, in order
	Seeding journal.Seeding // of the tasks that are left, and of the post program
	Found   Found
	Leases  []Lease // to recall, in order; their records are in no gap
	Saved   []journal.Saved

	template         *taskargs.Template
	adaptive, tagged bool
}

// Found counts the results that were in the journal.
type Found struct{ Tasks, Records, Bytes, Stderr, WithFiles int64 }

// Prepare cuts a block's input into records, and gathers its reusable results.
func (s *Store) Prepare(ctx context.Context, b Block) (*Prepared, error) {
	input, err := s.cut(ctx, b)
	if err != nil {
		return nil, err
	}
	p := &Prepared{Input: input, Grid: input.Grid(b.Spec.Chunk, b.Spec.Tasks), Seeding: b.Seeding, adaptive: b.Adaptive, tagged: b.Spec.Tag}
	if err := s.prepareTasks(ctx, b, p); err != nil {
		input.Close()
		return nil, err
	}
	return p, nil
}

func (s *Store) prepareTasks(ctx context.Context, b Block, p *Prepared) (err error) {
	if !b.Spec.HasTasks() && p.Input.IsSweep() {
		return errors.New("parameters are for tasks: give the block an image")
	}
	if !b.Spec.HasTasks() {
		return nil
	}
	if p.template, err = b.Spec.Template(p.Input, b.Adaptive); err != nil {
		return err
	}
	if err := s.reuse(ctx, b, p); err != nil {
		return err
	}
	p.Saved, err = s.listSaved(ctx, p.Results)
	return err
}

func (s *Store) cut(ctx context.Context, b Block) (*records.Input, error) {
	spec := b.Spec
	if len(spec.Params) > 0 {
		return spec.Sweep()
	}
	cutter := records.Cutter{
		Format: string(spec.Format), Start: spec.RecordStart, Tasks: spec.Tasks, Uncut: !spec.Pre.IsZero() || !spec.HasTasks(),
		Outputs: len(b.Parents) > 0, MaxUnpacked: s.MaxUnpacked, Dir: s.TempDir,
	}
	sources := s.sources(ctx, b)
	if spec.Pre.IsZero() {
		return cutter.Cut(sources...)
	}
	text, w := io.Pipe()
	copied := make(chan error, 1)
	go func() {
		err := cutter.Copy(w, sources...)
		w.CloseWithError(err)
		copied <- err
	}()
	files, err := s.runPre(ctx, spec, b.Seeding.Pre(), text)
	text.Close()
	// A program may take a failed read for the end of its input, or stop reading early.
	if copyErr := <-copied; copyErr != nil && !errors.Is(copyErr, io.ErrClosedPipe) {
		if err == nil {
			files.Close()
		}
		return nil, copyErr
	}
	return files, err
}

func (s *Store) sources(ctx context.Context, b Block) (sources []records.Source) {
	for _, input := range b.Spec.OwnInputs() {
		sources = append(sources, records.Source{
			Name: input.Name, Range: (*records.Range)(input.Range), Archive: !input.Directory.IsZero(),
			Open: func() (io.ReadCloser, error) { return s.Blobs.Get(ctx, cmp.Or(input.File, input.Directory)) },
		})
	}
	for _, parent := range b.Parents {
		sources = append(sources, records.Source{Name: "the output of block " + parent.Name, Open: func() (io.ReadCloser, error) {
			output, w := io.Pipe()
			go func() { w.CloseWithError(s.joinOutputs(ctx, []journal.Checkpoint{parent}, w)) }()
			return output, nil
		}})
	}
	return sources
}
