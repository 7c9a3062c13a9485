package ops

import (
	"context"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/worker"
)

// PrepareBlock splits a block's input into records, and finds the results that it has already.
type PrepareBlock struct {
	Block store.Block

	Prepared *store.Prepared
}

// Do implements [Op].
func (op *PrepareBlock) Do(ctx context.Context, env *Env) (err error) {
	op.Prepared, err = env.Store.Prepare(ctx, op.Block)
	return err
}

// FinishBlock stores the output of a block that has a post program or no tasks.
type FinishBlock struct {
	Spec     *backend.BlockSpec
	Prepared *store.Prepared

	Output box.Digest
	Size   int64
}

// Do implements [Op].
func (op *FinishBlock) Do(ctx context.Context, env *Env) (err error) {
	op.Output, op.Size, err = env.Store.Finish(ctx, op.Spec, op.Prepared)
	return err
}

// RunTask runs a task in the station's own sandbox.
type RunTask struct {
	Spec  *backend.BlockSpec
	Input *records.Input
	Span  records.Span
	Args  []string
	Seed  box.Seed

	Result wire.Result // whole, in one piece
}

// Do implements [Op].
func (op *RunTask) Do(ctx context.Context, env *Env) error {
	program, err := env.Store.Program(ctx, op.Spec.Image.Programs[box.WASI], op.Spec.Image.Data)
	if err != nil {
		return err
	}
	task := box.Task{Args: op.Args, Env: op.Spec.Env, Limits: op.Spec.Limits, Stdin: op.Input.Reader(op.Span), Seed: op.Seed}
	op.Result = worker.WholeResult(worker.Execute(ctx, env.Store.Runner, program, task))
	return nil
}

// LoadSaved reads a task's checkpoint into a spool.
type LoadSaved struct {
	Saved journal.Saved
	Spool *records.Spool
}

// Do implements [Op].
func (op *LoadSaved) Do(ctx context.Context, env *Env) error {
	op.Spool.Dir = env.Store.TempDir
	return env.Store.LoadSaved(ctx, op.Saved, op.Spool)
}
