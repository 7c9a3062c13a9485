package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/engine"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

// gate copies its input, but holds the task "100" back until it is opened.
type gate struct {
	reached chan struct{}
	open    atomic.Bool
}

func newGate() *gate { return &gate{reached: make(chan struct{}, 10)} }

func (g *gate) Run(ctx context.Context, _ box.Program, task box.Task) (box.Outcome, error) {
	input := testenv.Must(io.ReadAll(task.Stdin))
	if string(input) == "100\n" && !g.open.Load() {
		g.reached <- struct{}{}
		<-ctx.Done()
	}
	testenv.Must(task.Stdout.Write(input))
	return box.Outcome{}, ctx.Err()
}

type ledger struct {
	sync.Mutex
	cursor  uint64
	records map[string]int64
	calls   int
}

func (l *ledger) Cursor(context.Context) (uint64, error) {
	l.Lock()
	defer l.Unlock()
	return l.cursor, nil
}

// Credit stores the first call and then claims to have failed, as a timeout may.
func (l *ledger) Credit(_ context.Context, work []backend.Work, cursor uint64) error {
	l.Lock()
	defer l.Unlock()
	for _, w := range work {
		l.records[w.Owner] += w.Records
	}
	if l.cursor, l.calls = cursor, l.calls+1; l.calls == 1 {
		return context.DeadlineExceeded
	}
	return nil
}

// stored counts the messages in JetStream, by subject, but for the engine's claim to them.
func (r *rig) stored() map[string]uint64 {
	ctx, js, counts := r.tb.Context(), r.config.JetStream, map[string]uint64{}
	for name := range js.StreamNames(ctx).Name() {
		maps.Copy(counts, testenv.Must(testenv.Must(js.Stream(ctx, name)).Info(ctx, jetstream.WithSubjectFilter(">"))).State.Subjects)
	}
	maps.DeleteFunc(counts, func(subject string, _ uint64) bool { return strings.HasSuffix(subject, ".writer") })
	return counts
}

func TestAJobGoesOnAfterARestartAndLeavesNothingWhenDeleted(t *testing.T) {
	g, credit := newGate(), &ledger{records: map[string]int64{}}
	r := newRig(t, 4, g, func(c *engine.Config) { c.Ledger = credit })
	_, lines := numbers(300)
	spec := r.job(backend.BlockSpec{Input: backend.Input{File: r.put(lines)}})
	spec.Owner = "client"
	job := r.submit(spec)
	<-g.reached
	if err := r.Delete(t.Context(), job); !errors.Is(err, backend.ErrRunning) {
		t.Errorf("deleting a running job: %v", err)
	}
	before := testenv.Must(r.Status(t.Context(), job))
	r.Close()
	g.open.Store(true)
	for _, id := range r.instances[before.Instances[0]].boxes {
		r.worker.Drop(id) // spares the test the wait for the boxes' next renewal
	}
	orphan := backend.InstanceSpec{ID: uuid.New(), Job: uuid.New()}
	testenv.Check(t, pool{r}.Open(t.Context(), orphan, []box.Blob{{}}))
	r.open()
	status, output := r.wait(job)
	if output != lines || status.Resumed < max(before.Done, 1) || status.Resumed == 300 {
		t.Errorf("resumed %d results, of %d that were done; the output is right: %t", status.Resumed, before.Done, output == lines)
	}
	if all := testenv.Must(r.List(t.Context())); len(all) != 1 || all[0].State != backend.Done || all[0].Done != 300 {
		t.Errorf("the list is %+v", all)
	}
	if err := r.Delete(t.Context(), job); errors.Is(err, context.DeadlineExceeded) {
		testenv.Check(t, r.Delete(t.Context(), job))
	}
	if _, err := r.Status(t.Context(), job); !errors.Is(err, backend.ErrNotFound) {
		t.Errorf("the status of a deleted job: %v", err)
	}
	r.Close()
	if left := r.stored(); len(left) != 0 || len(r.instances) != 0 || credit.records["client"] != 300 {
		t.Errorf("%v and %d instances are left, and the credit is %v", left, len(r.instances), credit.records)
	}
}

func TestACancelledJobKeepsItsResults(t *testing.T) {
	for name, cancel := range map[string]func(*rig, uuid.UUID){
		"by its user": func(r *rig, job uuid.UUID) { testenv.Check(t, r.Cancel(t.Context(), job)) },
		"by a restart": func(r *rig, _ uuid.UUID) {
			r.Close()
			r.config.CancelInterrupted = true
			r.open()
		},
	} {
		g := newGate()
		r := newRig(t, 1, g)
		input, lines := numbers(200)
		job := r.submit(r.job(backend.BlockSpec{Input: input}))
		<-g.reached
		r.awaitDone(job, 99) // an earlier result may still be on its way
		cancel(r, job)
		status, partial := r.wait(job)
		kept := int64(strings.Count(partial, "\n"))
		if status.State != backend.Cancelled || kept != 99 || !strings.HasPrefix(lines, partial) {
			t.Errorf("%s: %s with %d results", name, status.State, kept)
		}
		g.open.Store(true)
		testenv.Check(t, r.Resume(t.Context(), job, backend.ResumeOptions{}))
		if status, output := r.wait(job); output != lines || status.Resumed != kept {
			t.Errorf("%s: resumed %d of %d; the output is right: %t", name, status.Resumed, kept, output == lines)
		}
		logged := 0
		for task, err := range r.Log(t.Context(), job) {
			if testenv.Check(t, err); task.Block == "main" && task.Box.Emulated() && task.OutputBytes > 0 {
				logged++
			}
		}
		if logged != 200 {
			t.Errorf("%s: %d tasks are logged, want 200", name, logged)
		}
	}
}

func TestOnlyTheHolderOfALeaseIsHeard(t *testing.T) {
	g := newGate()
	r := newRig(t, 1, g)
	stranger, conn := box.EmulatedID([16]byte{9, 9}), r.connect()
	leases := testenv.Must(conn.SubscribeSync(wire.Leases.Subject(r.idle[0])))
	answers := testenv.Must(conn.SubscribeSync(wire.Leases.Subject(stranger)))
	testenv.Check(t, conn.Flush())
	job := r.submit(r.job(backend.BlockSpec{Input: backend.Input{Range: &backend.Range{First: 100, Last: 100}}}))
	lease := testenv.Must(wire.ParseTaskMessage(testenv.Must(leases.NextMsgWithContext(t.Context())).Data)).About()
	result := wire.Result{LeaseID: lease, Size: 2, Data: []byte("no")}.Append(nil)
	for _, message := range [][]byte{nil, result[:len(result)-1], wire.Decline{LeaseID: lease}.Append(nil), result} {
		testenv.Check(t, conn.Publish(wire.Results.Subject(stranger), message))
	}
	if answer := testenv.Must(wire.ParseTaskMessage(testenv.Must(answers.NextMsgWithContext(t.Context())).Data)); answer != (wire.Close{LeaseID: lease}) {
		t.Errorf("the stranger was told %+v", answer)
	}
	if status := testenv.Must(r.Status(t.Context(), job)); status.Progress != (backend.Progress{Tasks: 1, Running: 1, Records: 1}) {
		t.Errorf("the stranger changed the job: %+v", status.Progress)
	}
}

func TestAJobUsesAnInstanceOfTheUsersAndFailsWithoutIt(t *testing.T) {
	g := newGate()
	r := newRig(t, 2, g)
	instance := backend.InstanceSpec{ID: uuid.New(), Image: builtin.Image(), Size: 2}
	testenv.Check(t, pool{r}.Open(t.Context(), instance, []box.Blob{builtin.Blob()}))
	submit := func(block backend.BlockSpec, id uuid.UUID) (uuid.UUID, error) {
		spec := r.job(block)
		spec.Instance = id
		return r.Submit(t.Context(), spec)
	}
	input, lines := numbers(50)
	if _, output := r.wait(testenv.Must(submit(backend.BlockSpec{Input: input}, instance.ID))); output != lines {
		t.Errorf("the output is %q", output)
	}
	other := box.Image{Programs: map[box.Platform]box.Digest{box.WASI: r.put("other")}}
	for want, c := range map[string]struct {
		block    backend.BlockSpec
		instance uuid.UUID
	}{
		"holds another image":  {backend.BlockSpec{Input: input, Image: other}, instance.ID},
		"there is no instance": {backend.BlockSpec{Input: input}, uuid.New()},
		"upload it first":      {backend.BlockSpec{Input: backend.Input{File: box.Digest{1}}}, uuid.Nil},
	} {
		if _, err := submit(c.block, c.instance); !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	input, _ = numbers(100)
	job := testenv.Must(submit(backend.BlockSpec{Input: input}, instance.ID))
	<-g.reached
	testenv.Check(t, pool{r}.Release(t.Context(), instance.ID))
	if status, _ := r.wait(job); status.State != backend.Failed || !strings.Contains(status.Error, "its instance was released") {
		t.Errorf("without its instance the job is %s: %s", status.State, status.Error)
	}
}

func TestAnEngineStopsWhenAnotherHasTakenOver(t *testing.T) {
	r := newRig(t, 1, copier)
	input, _ := numbers(1)
	first, spec := r.Engine, r.job(backend.BlockSpec{Input: input})
	r.open()
	testenv.Check(t, r.Cancel(t.Context(), r.submit(spec)))
	_, err := first.Submit(t.Context(), spec)
	if <-first.Done(); err == nil || !strings.Contains(first.Err().Error(), "another station has taken over") {
		t.Errorf("the first engine answered %v, and stopped with %v", err, first.Err())
	}
}

// fanIn returns a job of so many blocks of so many tasks, and one that reads them all.
func (r *rig) fanIn(blocks int, tasks int64) (backend.JobSpec, string) {
	input, lines := numbers(tasks)
	spec := r.job(backend.BlockSpec{Tasks: 1})
	for i := range blocks {
		spec.Blocks = append(spec.Blocks, backend.BlockSpec{Name: fmt.Sprint(i), Input: input, Image: builtin.Image()})
		spec.Blocks[0].After = append(spec.Blocks[0].After, fmt.Sprint(i))
	}
	return spec, strings.Repeat(lines, blocks)
}

func TestManyBlocksFanIn(t *testing.T) {
	r := newRig(t, 10, copier)
	spec, want := r.fanIn(100, 3)
	if status, output := r.wait(r.submit(spec)); output != want || status.Done != 301 {
		t.Errorf("%s with %+v", status.State, status.Progress)
	}
}
