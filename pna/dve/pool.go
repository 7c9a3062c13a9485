// Package dve is the sandbox in which a box runs task programs, the OddCI
// paper's disposable virtual environment.
//
// A sandbox is a child process, a second run of the current binary, so a program
// that uses this package calls [Main] before anything else. The child lives
// for many tasks. An engine runs WASI modules, and is killed to stop one: that
// costs a guest nothing while it runs. A launcher forks native programs, each into
// the same root directory and under the same rules.
package dve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/oddci/oddci/box"
)

// The limits of a task that names none.
const (
	DefaultTime   = time.Hour
	DefaultMemory = 512 << 20
)

const (
	defaultTempSize  = 256 << 20
	defaultCacheSize = 1 << 30
	idleTime         = 10 * time.Second
)

// ErrClosed is the error of a pool that has been closed.
var ErrClosed = errors.New("the sandbox pool is closed")

// Options configure a [Pool]. The zero value works.
type Options struct {
	Workers int    // tasks that run at once; the default is one a core
	Dir     string // where the pool makes a directory of its own; the default is the system's temporary one

	MaxMemory int64 // the most memory that one task gets, whatever it asks for; zero sets no ceiling
	TempSize  int64 // bytes that a task may keep in all the directories that it can write to; the default is 256 MiB
	CacheSize int64 // bytes on disk for programs and common data, beyond which unused ones go; the default is 1 GiB

	LowPriority bool // run at the lowest CPU priority
	AllowNative bool // run native images too, where [NativeSupport] finds that the kernel can confine them

	// These stand for a lesser machine.
	confined    *confinement
	maxLandlock int
}

// Pool is a fixed number of sandboxes. It implements [box.Runner].
type Pool struct {
	options Options
	dir     *workDir
	store   *store
	slots   chan *slot // the idle ones
	freezer freezer

	life      context.Context
	end       context.CancelCauseFunc
	closeOnce sync.Once
}

// NewPool returns a pool, which starts its processes as tasks need them.
func NewPool(options Options) (*Pool, error) {
	if !mainCalled.Load() {
		return nil, errors.New("call dve.Main first in main or TestMain: sandboxes are further runs of this binary")
	}
	if min(int64(options.Workers), options.MaxMemory, options.TempSize, options.CacheSize) < 0 {
		return nil, errors.New("a sandbox's workers and sizes cannot be negative")
	}
	options.Workers = cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	options.TempSize = cmp.Or(options.TempSize, defaultTempSize)
	options.CacheSize = cmp.Or(options.CacheSize, defaultCacheSize)

	dir, err := newWorkDir(cmp.Or(options.Dir, os.TempDir()))
	if err != nil {
		return nil, fmt.Errorf("make the sandbox's directory: %w", err)
	}
	p := &Pool{options: options, dir: dir, slots: make(chan *slot, options.Workers)}
	p.life, p.end = context.WithCancelCause(context.Background())
	p.store = newStore(p.life, dir.store(), options.CacheSize)
	for i := range options.Workers {
		p.slots <- &slot{pool: p, dir: filepath.Join(dir.Path, strconv.Itoa(i))}
	}
	go p.stopIdleProcesses()
	return p, nil
}

// stopIdleProcesses gives back the memory of processes that have had no task for a while.
func (p *Pool) stopIdleProcesses() {
	ticker := time.NewTicker(idleTime)
	defer ticker.Stop()
	for {
		select {
		case <-p.life.Done():
			return
		case <-ticker.C:
		}
		for range len(p.slots) {
			select {
			case s := <-p.slots:
				if !s.used {
					s.stopProcesses()
				}
				s.used = false
				p.slots <- s
			default:
			}
		}
	}
}

// Prepare compiles a program and unpacks its data ahead of its first task. It
// says why when it cannot, and [Unfit] whose fault that is.
func (p *Pool) Prepare(ctx context.Context, program box.Program) error {
	files, err := p.install(ctx, program)
	if err != nil {
		return err
	}
	p.store.release(files.code, files.data)
	return nil
}

// Run implements [box.Runner]. It waits for a free sandbox, and that wait is no
// part of the task's time. It cannot interrupt a Stdin or Stdout that blocks.
func (p *Pool) Run(ctx context.Context, program box.Program, task box.Task) (box.Outcome, error) {
	return p.runInSlot(ctx, program, task, (*slot).run)
}

func (p *Pool) runInSlot(ctx context.Context, program box.Program, task box.Task,
	run func(*slot, context.Context, installed, box.Task) (box.Outcome, error),
) (box.Outcome, error) {
	files, err := p.install(ctx, program)
	if unfit, ok := errors.AsType[unfitError](err); ok {
		return neverStarted(string(unfit)), nil
	} else if err != nil {
		return box.Outcome{}, err
	}
	defer p.store.release(files.code, files.data)

	select {
	case s := <-p.slots:
		defer func() { p.slots <- s }()
		if err := p.interrupted(ctx); err != nil {
			return box.Outcome{}, err
		}
		task.Limits = p.limits(task.Limits)
		return run(s, ctx, files, task)
	case <-ctx.Done():
		return box.Outcome{}, ctx.Err()
	case <-p.life.Done():
		return box.Outcome{}, ErrClosed
	}
}

// Close stops every task and process, and removes the pool's files.
func (p *Pool) Close() (err error) {
	p.closeOnce.Do(func() {
		p.end(ErrClosed)
		for range p.options.Workers {
			(<-p.slots).stopProcesses()
		}
		p.store.wait()
		err = p.dir.Remove()
	})
	return err
}

func (p *Pool) interrupted(ctx context.Context) error {
	return cmp.Or(ctx.Err(), context.Cause(p.life))
}

func (p *Pool) limits(asked box.Limits) box.Limits {
	limits := box.Limits{
		Time:   cmp.Or(max(asked.Time, 0), DefaultTime),
		Memory: cmp.Or(max(asked.Memory, 0), DefaultMemory),
		Output: cmp.Or(max(asked.Output, 0), box.MaxPayload),
	}
	if p.options.MaxMemory > 0 {
		limits.Memory = min(limits.Memory, p.options.MaxMemory)
	}
	return limits
}
