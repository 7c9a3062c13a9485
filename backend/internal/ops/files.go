package ops

import (
	"context"
	"errors"
	"hash"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
)

const excerptBytes = 60

// Locate finds the bytes of tasks in an input, whose index may be on disk, and their arguments.
type Locate struct {
	Block *store.Prepared
	Spans []records.Span // with only First and Count

	Tasks []store.Task
}

// Do implements [Op].
func (op *Locate) Do(context.Context, *Env) (err error) {
	op.Tasks = make([]store.Task, len(op.Spans))
	for i, span := range op.Spans {
		op.Tasks[i], err = op.Block.Task(span.First, span.Count)
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadExcerpt reads the start of a task's first line, to show beside its failure.
type ReadExcerpt struct {
	Input *records.Input
	Span  records.Span

	Excerpt string
}

// Do implements [Op].
func (op *ReadExcerpt) Do(context.Context, *Env) (err error) {
	op.Excerpt, err = op.Input.FirstLine(op.Span, excerptBytes)
	return err
}

// CloseInput frees an input's temporary files.
type CloseInput struct{ Input *records.Input }

// Do implements [Op].
func (op CloseInput) Do(context.Context, *Env) error {
	op.Input.Close()
	return nil
}

// ErrBadFiles is the error of an [AppendResult] whose files [box.UnpackFiles] refuses.
var ErrBadFiles = errors.New("bad output files")

// AppendResult adds a piece to a result or a checkpoint.
type AppendResult struct {
	Spool *records.Spool
	Hash  hash.Hash // also gets the piece, unless it is nil
	Data  []byte
	// FileBytes, with the last piece, is the size of the archive that ends the result.
	FileBytes int
}

// Do implements [Op].
func (op AppendResult) Do(_ context.Context, env *Env) error {
	if op.Hash != nil {
		op.Hash.Write(op.Data)
	}
	op.Spool.Dir = env.Store.TempDir
	if _, err := op.Spool.Write(op.Data); err != nil || op.FileBytes == 0 {
		return err
	}
	archive := make([]byte, op.FileBytes)
	if _, err := op.Spool.ReadAt(archive, op.Spool.Size()-int64(op.FileBytes)); err != nil {
		return err
	}
	if _, err := box.UnpackFiles(archive); err != nil {
		return ErrBadFiles
	}
	return nil
}

// DiscardResult frees the temporary file of a result that is not committed.
type DiscardResult struct{ Spool *records.Spool }

// Do implements [Op].
func (op DiscardResult) Do(context.Context, *Env) error {
	op.Spool.Close()
	return nil
}
