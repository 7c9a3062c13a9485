package store

import (
	"context"
	"io"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
)

// Block is a block whose parents are done.
type Block struct {
	Job      uuid.UUID
	Owner    string
	Spec     *backend.BlockSpec
	Recipe   string
	Adaptive bool
	Recall   bool // it was running before a restart, so boxes may still hold leases
	Parents  []journal.Checkpoint
}

// Prepared is a block's records, and what is known of their results.
type Prepared struct {
	Input   *records.Input // the caller closes it
	Grid    records.Grid
	Results string     // their subject; empty for a block without tasks
	Gaps    []Interval // the records that lack a result, in order
	Found   Found
	Leases  []Lease // to recall, in order; their records are in no gap
}

// Found counts the results that were in the journal.
type Found struct{ Tasks, Records, Bytes int64 }

// Prepare cuts a block's input into records, and gathers its reusable results.
func (s *Store) Prepare(ctx context.Context, b Block) (*Prepared, error) {
	input, err := s.cut(ctx, b)
	if err != nil {
		return nil, err
	}
	p := &Prepared{Input: input, Grid: records.NewGrid(input.Len, b.Spec.Chunk, b.Spec.Tasks)}
	if b.Spec.HasTasks() {
		if err := s.reuse(ctx, b, p); err != nil {
			input.Close()
			return nil, err
		}
	}
	return p, nil
}

func (s *Store) cutter() records.Cutter { return records.Cutter{Dir: s.TempDir} }

func (s *Store) cut(ctx context.Context, b Block) (*records.Input, error) {
	if r := b.Spec.Input.Range; r != nil && b.Spec.Pre.IsZero() {
		return records.FromRange(r.First, r.Last), nil
	}
	if !b.Spec.Input.Directory.IsZero() {
		return s.cutDirectory(ctx, b.Spec)
	}
	text, err := s.openText(ctx, b)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	if b.Spec.Pre.IsZero() {
		return s.cutter().Text(text, b.Spec.RecordStart)
	}
	return s.runPre(ctx, b.Spec, text)
}

func (s *Store) cutDirectory(ctx context.Context, spec *backend.BlockSpec) (*records.Input, error) {
	archive, err := s.Blobs.Get(ctx, spec.Input.Directory)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	files, err := s.cutter().Archive(archive)
	if err != nil {
		return nil, err
	}
	// Only a blob that is read to its end has been checked.
	if _, err := io.Copy(io.Discard, archive); err != nil {
		files.Close()
		return nil, err
	}
	if spec.Pre.IsZero() {
		return files, nil
	}
	defer files.Close()
	return s.runPre(ctx, spec, files.Reader(files.All()))
}

func (s *Store) openText(ctx context.Context, b Block) (io.ReadCloser, error) {
	if r := b.Spec.Input.Range; r != nil {
		numbers := records.FromRange(r.First, r.Last)
		return io.NopCloser(numbers.Reader(numbers.All())), nil
	}
	if len(b.Parents) == 0 {
		return s.Blobs.Get(ctx, b.Spec.Input.File)
	}
	joined, w := io.Pipe()
	go func() { w.CloseWithError(s.joinOutputs(ctx, b.Parents, w)) }()
	return joined, nil
}
