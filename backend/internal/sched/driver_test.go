package sched_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/backend/internal/sched"
	"github.com/oddci/oddci/backend/internal/store"
	_ "github.com/oddci/oddci/backend/quorum"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// driver runs the real operations on a journal in memory, and prints each. They take no time.
type driver struct {
	*sched.Scheduler
	t    *testing.T
	env  ops.Env
	pool *pool
	now  time.Time

	pending ops.Batch // what is stalled
	stalled map[string]bool
	boots   uint64
	blocks  []backend.BlockSpec // of the next job
	jobs    []uuid.UUID

	output     strings.Builder
	printedAt  time.Time
	traceFiles bool
}

func newDriver(t *testing.T) *driver {
	d := &driver{t: t, now: start, printedAt: start, stalled: map[string]bool{}}
	d.pool = &pool{printf: d.printf, watchers: map[uuid.UUID]func(box.InstanceEvent){}}
	dir := t.TempDir()
	d.env = ops.Env{
		Store: &store.Store{
			Saved: new(msglog.Memory),
			Log:   new(msglog.Memory), Runner: copier{}, TempDir: dir,
			Blobs: &store.Blobs{Store: blobstore.New(new(msglog.Memory)), TempDir: dir},
		},
		Pool: d.pool,
		Post: func(call func()) { call() },
	}
	d.boot()
	return d
}

// boot makes a scheduler whose leases are numbered from 1, the next one's from 101, and so on.
func (d *driver) boot() {
	plugins := backend.Registered()
	plugins["by-speed"], plugins["station"] = newBySpeed, newAtStation
	d.Scheduler = sched.New(sched.Config{
		Plugins: plugins, HasSandbox: true, Boot: 200 * d.boots, Opened: d.pool.opened, Ended: d.printEnd,
		Lender: func(id box.ID) backend.Lender { // the boxes X and Y are one stranger's
			if id[0] == 'X' || id[0] == 'Y' {
				return backend.Lender{Account: "stranger"}
			}
			return backend.Lender{}
		},
	}, d.now)
	d.boots++
}

func (d *driver) stop() {
	printf := d.pool.printf
	d.pool.printf = func(string, ...any) {}
	for _, op := range d.Stop() {
		testenv.Check(d.t, op.Do(d.t.Context(), &d.env))
	}
	d.pool.printf = printf
}

// restart loses all that is stalled.
func (d *driver) restart() {
	d.stop()
	d.pending = ops.Batch{}
	d.boot()
	for _, id := range d.jobs {
		if record := d.load(id); record.End == nil {
			testenv.Must(d.env.Store.CountResults(d.t.Context(), record))
			d.Recover(record)
		}
	}
	d.ReleaseOrphans()
}

func (d *driver) load(job uuid.UUID) *journal.Job {
	return testenv.Must(journal.LoadJob(d.t.Context(), d.env.Store.Log, job))
}

func (d *driver) wait(duration time.Duration) {
	end := d.now.Add(duration)
	for due, ok := d.Deadline(); ok && !due.After(end); due, ok = d.Deadline() {
		d.now = due
		d.SetTime(due)
		d.runUntilIdle()
	}
	d.now = end
	d.SetTime(end)
}

func (d *driver) runUntilIdle() {
	for busy := true; busy; {
		due, ok := d.Deadline()
		advancing := ok && !due.After(d.now)
		if advancing {
			d.Advance()
		}
		batch := d.takeUnstalled()
		d.run(&batch)
		busy = advancing || len(batch.Files)+len(batch.Commits)+len(batch.Background)+len(batch.Pool) > 0
	}
}

func (d *driver) takeUnstalled() ops.Batch {
	batch, p := d.TakeBatch(), &d.pending
	batch.Files = holdBack(&p.Files, batch.Files, d.stalled["files"])
	batch.Commits = holdBack(&p.Commits, batch.Commits, d.stalled["journal"])
	batch.Background = holdBack(&p.Background, batch.Background, d.stalled["background"])
	batch.Pool = holdBack(&p.Pool, batch.Pool, d.stalled["pool"])
	return batch
}

func holdBack[T any](pending *[]T, added []T, stalled bool) (due []T) {
	*pending = append(*pending, added...)
	if !stalled {
		due, *pending = *pending, nil
	}
	return due
}

func (d *driver) run(batch *ops.Batch) {
	ctx := d.t.Context()
	calls := d.env.Transfer(ctx, batch, func(id box.ID, message []byte) {
		d.printf("send %s %s", boxName(id), describeMessage(testenv.Must(wire.ParseTaskMessage(message))))
	})
	for _, request := range batch.Files {
		if d.traceFiles {
			d.printf("file %s", describeOp(request.Op))
		}
	}
	for _, call := range calls {
		call()
	}
	testenv.Check(d.t, d.env.Commit(ctx, batch.Commits))
	for _, commit := range batch.Commits {
		if commit.Saved != nil || commit.Note != nil || commit.Result != nil {
			d.printf("store %s", describeWrite(commit.Write))
		}
		if commit.Durable != nil {
			commit.Durable()
		}
	}
	for _, request := range batch.Pool {
		request.Done(request.Op.Do(ctx, &d.env))
	}
	for _, request := range batch.Background {
		if request.Context.Err() != nil {
			d.printf("run %s: cancelled", describeOp(request.Op))
		} else {
			d.printf("run %s", describeOp(request.Op))
		}
		request.Done(request.Op.Do(request.Context, &d.env))
	}
}

func (d *driver) printf(format string, args ...any) {
	if !d.now.Equal(d.printedAt) {
		d.printedAt = d.now
		fmt.Fprintf(&d.output, "at %v\n", d.now.Sub(start))
	}
	fmt.Fprintf(&d.output, format+"\n", args...)
}

func (d *driver) printEnd(status backend.JobStatus) {
	d.printf("job %d has ended: %s", status.ID[0], describeProgress(status.Progress))
	if status.Error != "" {
		d.printf("  error: %s", d.pool.withNames(status.Error))
	}
	for _, failure := range status.Failures {
		d.printf("  failed: %s, which starts %q, last on %s", failure.Input, failure.Excerpt, boxName(failure.Box))
	}
}

// copier is the station's sandbox.
type copier struct{}

func (copier) Run(_ context.Context, _ box.Program, task box.Task) (box.Outcome, error) {
	_, err := io.Copy(task.Stdout, task.Stdin)
	return box.Outcome{}, err
}

// bySpeed is a plugin that gives box A tasks of 2 records, and any other box tasks of 4.
type bySpeed struct{}

func newBySpeed(backend.Job, backend.Settings) (backend.Plugin, error) {
	return backend.Plugin{Sizer: bySpeed{}}, nil
}

func (bySpeed) Adapts(backend.Block) bool { return true }

func (bySpeed) Records(_ backend.Block, m backend.Member) int64 {
	if m.ID() == boxID("A") {
		return 2
	}
	return 4
}

// atStation is a plugin that runs at the station whatever no box has.
type atStation struct{}

func newAtStation(backend.Job, backend.Settings) (backend.Plugin, error) {
	return backend.Plugin{Replicator: atStation{}}, nil
}

func (atStation) Local(b backend.Block) backend.Task { return b.Next() }
func (atStation) Replica(backend.Block) backend.Task { return nil }
