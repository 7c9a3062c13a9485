package engine

import (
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
	"github.com/oddci/oddci/backend/internal/sched"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/internal/notify"
	"github.com/oddci/oddci/internal/wire"
)

const (
	maxChores    = 8 // inputs being read and pre and post programs running, at once
	pendingBytes = 256 << 20
	closeTimeout = 5 * time.Second
)

// ErrSuperseded is why an engine stops once another has opened its journal.
var ErrSuperseded = msglog.ErrSuperseded

var errClosed = errors.New("the backend has stopped")

// Engine is a running backend. It is safe for concurrent use.
type Engine struct {
	config  Config
	store   *store.Store
	journal *journal.Journal
	ctx     context.Context
	stop    context.CancelCauseFunc

	goroutines sync.WaitGroup
	owed       sync.WaitGroup // commits and releases that Close waits for
	chores     *semaphore.Weighted
	admin      *semaphore.Weighted // held while jobs or blobs are added or deleted
	crediting  sync.Mutex
	results    *nats.Subscription

	toAdvance, toCommit, toCredit notify.Signal

	mu        sync.Mutex // guards the rest
	closing   bool
	scheduler *sched.Scheduler
	jobs      map[uuid.UUID]*job
	keepers   map[uuid.UUID]*keeper
	writes    []store.Write
	durable   []func()
	offered   map[box.Digest]time.Time // blobs that may be about to get a job
}

var (
	_ backend.Jobs  = (*Engine)(nil)
	_ backend.Blobs = (*Engine)(nil)
)

// Open starts an engine, with the jobs that its journal holds. The context bounds
// only the start. One engine at a time may use a JetStream account.
func Open(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{
		config: config, chores: semaphore.NewWeighted(maxChores), admin: semaphore.NewWeighted(1),
		toAdvance: notify.New(), toCommit: notify.New(), toCredit: notify.New(),
		jobs: map[uuid.UUID]*job{}, keepers: map[uuid.UUID]*keeper{}, offered: map[box.Digest]time.Time{},
	}
	e.ctx, e.stop = context.WithCancelCause(context.Background())
	if err := e.openStore(ctx); err != nil {
		return nil, err
	}
	opened, err := config.Pool.Opened(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the jobs' instances: %w", err)
	}
	e.scheduler = sched.New(sched.Config{
		Host: host{e}, Store: e.store, Plugins: backend.Registered(), Defaults: config.Defaults, Seed: config.Seed, Boot: rand.Uint64(), Opened: opened,
	}, time.Now())
	e.goroutines.Go(e.commit)
	if err = e.recoverJobs(ctx); err == nil {
		err = e.listen()
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	e.goroutines.Go(e.advance)
	e.goroutines.Go(e.keepHouse)
	e.goroutines.Go(e.keepCounts)
	return e, nil
}

func (e *Engine) openStore(ctx context.Context) (err error) {
	c := e.config
	streams := msglog.Config{JetStream: c.JetStream, Replicas: c.Replicas, Trouble: func(err error) {
		c.Log.Warn().Err(err).Msg("JetStream refused or did not answer; trying again")
	}}
	if e.journal, err = journal.Open(ctx, streams); err != nil {
		return err
	}
	if c.Blobs == nil {
		if c.Blobs, err = blobstore.Open(ctx, streams); err != nil {
			return err
		}
		if err := c.Blobs.Claim(ctx, blobstore.Backend); err != nil {
			return err
		}
	}
	e.store = &store.Store{Log: e.journal, Runner: c.Runner, TempDir: c.TempDir, MaxUnpacked: c.MaxUnpacked, Blobs: &store.Blobs{Store: c.Blobs, TempDir: c.TempDir, Stored: e.offer}}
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
	return e.results.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, pendingBytes)
}

func (e *Engine) receive(message *nats.Msg) {
	id, ok := wire.BoxOf(message.Subject)
	if !ok {
		return
	}
	guard, expected := e.config.Guard, false
	if guard == nil || guard.Admits(id) {
		e.with(func() { expected = e.scheduler.Receive(id, message.Data) })
	}
	if guard != nil && !expected {
		guard.Charge(id, message.Size())
	}
}

// with runs a change to the scheduler, unless the engine is stopping.
func (e *Engine) with(change func()) (ran bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closing {
		return false
	}
	e.scheduler.SetTime(time.Now())
	change()
	e.toAdvance.Notify()
	return true
}

// advance deals tasks whenever anything has happened, and when time asks for it.
func (e *Engine) advance() {
	alarm := time.NewTimer(0)
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-e.toAdvance:
		case <-alarm.C:
		}
		e.mu.Lock()
		if !e.closing {
			e.scheduler.SetTime(time.Now())
			e.scheduler.Advance()
			if due, ok := e.scheduler.Deadline(); ok {
				alarm.Reset(time.Until(due))
			}
		}
		e.mu.Unlock()
	}
}

// Done is closed when the engine has stopped, by Close or because it can no longer
// write its journal.
func (e *Engine) Done() <-chan struct{} { return e.ctx.Done() }

// Err says why the engine has stopped, and is nil until then.
func (e *Engine) Err() error { return context.Cause(e.ctx) }

func (e *Engine) halt(cause error) {
	e.mu.Lock()
	e.closing = true
	e.mu.Unlock()
	e.stop(cause)
}

// Close stops the engine, once it has stored the results that it has. Running jobs
// keep their instances, and go on when an engine is next opened.
func (e *Engine) Close() {
	e.mu.Lock()
	e.closing = true
	e.mu.Unlock()
	if e.results != nil {
		_ = e.results.Unsubscribe() // it fails only when the connection is closed already
	}
	impatience := time.AfterFunc(closeTimeout, func() { e.stop(errClosed) })
	e.owed.Wait()
	impatience.Stop()
	e.stop(errClosed)
	e.goroutines.Wait()
	if e.scheduler != nil {
		e.mu.Lock()
		e.scheduler.Close()
		e.mu.Unlock()
	}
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

func (e *Engine) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-e.ctx.Done():
	}
}
