package ops

import (
	"context"
	"hash"
	"strings"

	"github.com/oddci/oddci/backend/internal/records"
)

const excerptBytes = 60

// Locate finds the bytes of tasks in an input, whose index may be on disk.
type Locate struct {
	Input *records.Input
	Spans []records.Span // given with First and Count, and returned whole
}

// Do implements [Op].
func (op *Locate) Do(context.Context, *Env) (err error) {
	for i, span := range op.Spans {
		op.Spans[i], err = op.Input.Span(span.First, span.Count)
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
func (op *ReadExcerpt) Do(context.Context, *Env) error {
	start, err := op.Input.Append(nil, op.Span, 0, excerptBytes)
	line, _, _ := strings.Cut(string(start), "\n")
	op.Excerpt = strings.ToValidUTF8(strings.TrimSpace(line), "")
	return err
}

// CloseInput frees an input's temporary files.
type CloseInput struct{ Input *records.Input }

// Do implements [Op].
func (op CloseInput) Do(context.Context, *Env) error {
	op.Input.Close()
	return nil
}

// AppendResult adds a piece to a result.
type AppendResult struct {
	Spool *records.Spool
	Hash  hash.Hash // also gets the piece, unless it is nil
	Data  []byte
}

// Do implements [Op].
func (op AppendResult) Do(_ context.Context, env *Env) error {
	if op.Hash != nil {
		op.Hash.Write(op.Data)
	}
	op.Spool.Dir = env.Store.TempDir
	_, err := op.Spool.Write(op.Data)
	return err
}

// DiscardResult frees the temporary file of a result that is not committed.
type DiscardResult struct{ Spool *records.Spool }

// Do implements [Op].
func (op DiscardResult) Do(context.Context, *Env) error {
	op.Spool.Close()
	return nil
}
