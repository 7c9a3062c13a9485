package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/backend/internal/sched"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/internal/notify"
	"github.com/oddci/oddci/internal/wire"
)

const (
	maxBackground = 8 // inputs being read and pre and post programs running, at once
	pendingBytes  = 256 << 20
	closeTimeout  = 5 * time.Second
)

// ErrSuperseded is why an engine stops once another has opened its journal.
var ErrSuperseded = msglog.ErrSuperseded

var errClosed = errors.New("the backend has stopped")

// Engine is a running backend. It is safe for concurrent use.
//
// The scheduler is called under mu, and no I/O is done there. One goroutine sends its
// messages and works on its temporary files, and another writes the journal.
type Engine struct {
	config  Config
	store   *store.Store
	journal *journal.Journal
	env     *ops.Env
	ctx     context.Context
	stop    context.CancelCauseFunc

	goroutines      sync.WaitGroup
	backgroundSlots *semaphore.Weighted
	admin           *semaphore.Weighted // held while jobs or blobs are added or deleted
	crediting       sync.Mutex
	results         *nats.Subscription
	inbox           inbox
	cleanUp         sync.Once

	wakeDriver, wakeCommitter, wakeCrediter notify.Signal

	mu          sync.Mutex // guards the rest
	batchTaken  sync.Cond
	recovered   bool // until then no job advances
	closing     bool
	scheduler   *sched.Scheduler
	jobs        map[uuid.UUID]*job
	commits     []ops.Commit             // that the committer has yet to take
	uncommitted int                      // those, and the ones that it is storing
	graceFrom   map[box.Digest]time.Time // blobs that may be about to get a job
}

var (
	_ backend.Jobs  = (*Engine)(nil)
	_ backend.Blobs = (*Engine)(nil)
)

// Open starts an engine, with the jobs that its journal holds. The context bounds
// only the start. One engine at a time may use a JetStream account.
func Open(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{
		config: config, backgroundSlots: semaphore.NewWeighted(maxBackground), admin: semaphore.NewWeighted(1),
		wakeDriver: notify.New(), wakeCommitter: notify.New(), wakeCrediter: notify.New(),
		jobs: map[uuid.UUID]*job{}, graceFrom: map[box.Digest]time.Time{},
	}
	e.batchTaken.L = &e.mu
	e.ctx, e.stop = context.WithCancelCause(context.Background())
	if err := e.openStore(ctx); err != nil {
		return nil, err
	}
	opened, err := config.Pool.Opened(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the jobs' instances: %w", err)
	}
	e.env = &ops.Env{Store: e.store, Pool: config.Pool, Post: e.post}
	e.scheduler = sched.New(sched.Config{
		Plugins: backend.Registered(), Defaults: config.Defaults, HasSandbox: config.Runner != nil,
		Lender: config.Lender,
		Seed:   cmp.Or(config.Seed, rand.Uint64()), Boot: rand.Uint64(), Opened: opened, Ended: e.markEnded,
	}, time.Now())
	e.goroutines.Go(e.drive)
	e.goroutines.Go(e.commit)
	err = e.recoverJobs(ctx)
	if err == nil {
		err = e.listen()
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	e.withScheduler(func() { e.recovered = true })
	e.goroutines.Go(e.creditAndSweep)
	e.goroutines.Go(e.storeCounts)
	return e, nil
}

func (e *Engine) openStore(ctx context.Context) (err error) {
	c := e.config
	streams := msglog.Config{JetStream: c.JetStream, Replicas: c.Replicas, Trouble: func(err error) {
		c.Log.Warn().Err(err).Msg("JetStream refused or did not answer; trying again")
	}}
	e.journal, err = journal.Open(ctx, streams)
	if err != nil {
		return err
	}
	if c.Blobs == nil {
		c.Blobs, err = blobstore.Open(ctx, streams)
		if err != nil {
			return err
		}
		if err := c.Blobs.Claim(ctx, blobstore.Backend); err != nil {
			return err
		}
	}
	e.store = &store.Store{Log: e.journal, Saved: e.journal.Saved, Runner: c.Runner, TempDir: c.TempDir, MaxUnpacked: c.MaxUnpacked, Blobs: &store.Blobs{Store: c.Blobs, TempDir: c.TempDir, Stored: e.renewGrace}}
	if c.TempDir == "" {
		return nil
	}
	leftovers, _ := os.ReadDir(c.TempDir) // MkdirAll reports what matters
	for _, entry := range leftovers {
		if stale, _ := filepath.Match(store.StepDirs+"*", entry.Name()); stale {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.TempDir, entry.Name())))
		}
	}
	return errors.Join(err, os.MkdirAll(c.TempDir, 0o700))
}

func (e *Engine) listen() (err error) {
	e.results, err = e.config.Boxes.Subscribe(wire.Results.Wildcard(wire.AllRealms), e.receive)
	if err != nil {
		return fmt.Errorf("subscribing to results: %w", err)
	}
	if e.config.Relay != nil {
		e.config.Relay.Listen(e.receiveFrom)
	}
	return e.results.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, pendingBytes)
}

// Done is closed when the engine has stopped, by Close or because it can no longer
// write its journal.
func (e *Engine) Done() <-chan struct{} { return e.ctx.Done() }

// Err says why the engine has stopped, and is nil until then.
func (e *Engine) Err() error { return context.Cause(e.ctx) }

func (e *Engine) beginClosing() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closing = true
	e.batchTaken.Broadcast()
	e.wakeDriver.Notify()
}

// Close stops the engine, once it has stored the results that it has. Running jobs
// keep their instances, and go on when an engine is next opened.
func (e *Engine) Close() {
	e.beginClosing()
	if e.results != nil {
		_ = e.results.Unsubscribe() // it fails only when the connection is closed already
	}
	e.sleep(closeTimeout) // the driver stops the engine as soon as nothing is left to do
	e.stop(errClosed)
	e.goroutines.Wait()
	e.cleanUp.Do(func() {
		e.mu.Lock()
		cleanup := e.scheduler.Stop()
		e.mu.Unlock()
		for _, op := range cleanup {
			_ = op.Do(e.ctx, e.env) // nobody is left to tell
		}
	})
}

// await waits for an event, for the caller to give up or for the engine to stop.
func (e *Engine) await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-e.ctx.Done():
		return e.Err()
	}
}

// sleep returns early when the engine stops.
func (e *Engine) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-e.ctx.Done():
	}
}
