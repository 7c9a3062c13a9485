package dve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/tempdir"
)

const (
	// A disk with less than fullDisk free is full.
	fullDisk = 1 << 20
	// With less than lowDisk free, a program that does not fit shows that the disk is
	// nearly full. With more, it may be too large for any box.
	lowDisk = 32 << 20
)

// ErrNoRoom marks a check that failed only for the program that was wanted.
var ErrNoRoom = errors.New("the disk is too full for the image")

// Check says why this machine cannot run tasks, and returns nil if it can: it writes
// to the disk, and starts a sandbox for a module that is known to be good.
//
// On a disk that is nearly full it first drops the programs that no task uses, and
// also requires room for the wanted one, unless that is zero.
func (p *Pool) Check(ctx context.Context, wanted box.Program) error {
	low := lacksRoom(p.dir.Path, lowDisk)
	if low {
		p.Trim(0)
	}
	if err := cmp.Or(p.compileBuiltin(ctx), p.checkRoom()); err != nil || !low || wanted.Code.Digest.IsZero() {
		return err
	}
	if err := cmp.Or(p.Prepare(ctx, wanted), p.checkRoom()); errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	return nil
}

// Trim drops programs and data that no task uses, the least recent first, until the rest take at most size bytes.
func (p *Pool) Trim(size int64) { p.store.dropUnused(size) }

func (p *Pool) checkRoom() error {
	if lacksRoom(p.dir.Path, fullDisk) {
		return fmt.Errorf("less than %d MiB can be written in %s: %w", fullDisk>>20, p.dir.Path, syscall.ENOSPC)
	}
	return nil
}

func (p *Pool) compileBuiltin(ctx context.Context) error {
	if err := p.interrupted(ctx); err != nil {
		return err
	}
	if err := os.MkdirAll(p.store.dir, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(p.store.dir, "check")
	if err != nil {
		return err
	}
	return errors.Join(p.compile(ctx, dir, builtin.Blob().Bytes), tempdir.RemoveTree(dir))
}

// Unfit reports whether an error of [Pool.Prepare] is the fault of the program or
// its data, so that no machine could run it.
func Unfit(err error) bool {
	_, unfit := errors.AsType[unfitError](err)
	return unfit
}
