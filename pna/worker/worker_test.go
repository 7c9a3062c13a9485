package worker

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

var instance = uuid.UUID{1}

// slowCopier copies its input in a second.
type slowCopier struct{}

func (slowCopier) Run(ctx context.Context, _ box.Program, task box.Task) (box.Outcome, error) {
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return box.Outcome{}, ctx.Err()
	}
	_, err := io.Copy(task.Stdout, task.Stdin)
	return box.Outcome{WallTime: time.Second}, err
}

type bench struct {
	*Worker
	t     *testing.T
	start time.Time
	sent  chan wire.TaskMessage
}

// onBench runs a test in virtual time, with one slot. Box 9 lies, three times as slowly.
func onBench(t *testing.T, test func(bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := bench{t: t, start: time.Now(), sent: make(chan wire.TaskMessage, 100)}
		b.Worker = New(Config{
			Slots:  1,
			Lookup: func(box.ID) (Assignment, bool) { return Assignment{Instance: instance}, true },
			Publish: func(_ box.ID, data []byte) {
				message, _ := wire.ParseTaskMessage(data)
				b.sent <- message
			},
			Run: func(ctx context.Context, run *Run, done func([]byte, box.Outcome)) {
				if output, outcome := Execute(ctx, slowCopier{}, run.Program, run.Task()); run.Box[0] == 9 {
					time.AfterFunc(2*outcome.WallTime, func() { done([]byte("lie"), outcome) })
				} else {
					done(output, outcome)
				}
			},
		})
		defer b.Close()
		test(b)
	})
}

func (b bench) lease(id byte) {
	b.Receive(box.ID{id}, wire.Lease{LeaseID: wire.LeaseID(id), Instance: instance, InputSize: 2, Input: []byte("in")}.Append(nil))
}

func (b bench) close(id byte) {
	b.Receive(box.ID{id}, wire.Close{LeaseID: wire.LeaseID(id)}.Append(nil))
}

func (b bench) wantResult(id byte, output string, second time.Duration) {
	b.t.Helper()
	message := <-b.sent
	result, _ := message.(wire.Result)
	if at := time.Since(b.start); result.LeaseID != wire.LeaseID(id) || string(result.Data) != output || at/time.Second != second {
		b.t.Errorf("got %+v at %v, want %q of lease %d in second %d", message, at, output, id, second)
	}
}

func (b bench) wantNothingLeft() {
	b.t.Helper()
	time.Sleep(time.Hour)
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.core; len(b.sent)+len(c.boxes)+c.loaded+c.inputBytes+c.returning+c.outputBytes+b.busy != 0 {
		b.t.Errorf("%d more messages were sent, and the core is %+v", len(b.sent), c)
	}
}

func TestAResultIsResentUntilItIsClosed(t *testing.T) {
	onBench(t, func(b bench) {
		b.lease(1)
		b.lease(1)
		if answer := <-b.sent; answer != (wire.Hold{LeaseID: 1}) {
			b.t.Errorf("a doubled lease is answered by %+v", answer)
		}
		for _, second := range []time.Duration{1, 3, 7, 15, 31, 61, 91} {
			b.wantResult(1, "in", second)
		}
		b.close(1)
		b.wantNothingLeft()
	})
}

func TestASlowBoxKeepsNoSlot(t *testing.T) {
	onBench(t, func(b bench) {
		b.lease(9)
		b.lease(1)
		b.wantResult(1, "in", 2)
		b.close(1)
		b.wantResult(9, "lie", 3)
		b.close(9)
		b.wantNothingLeft()
	})
}

func TestDropAbortsABoxsTasks(t *testing.T) {
	onBench(t, func(b bench) {
		b.lease(1)
		b.Receive(box.ID{1}, wire.Lease{LeaseID: 5, Instance: instance, InputSize: 1 << 20}.Append(nil))
		if asked := <-b.sent; asked != (wire.Fetch{LeaseID: 5, Length: firstPiece}) {
			b.t.Errorf("a large input is asked for by %+v", asked)
		}
		b.lease(2)
		b.Drop(box.ID{1})
		b.wantResult(2, "in", 1)
		b.close(2)
		b.wantNothingLeft()
	})
}

func TestALeaseOfAnotherInstanceIsDeclined(t *testing.T) {
	onBench(t, func(b bench) {
		b.Receive(box.ID{1}, []byte("malformed"))
		b.Receive(box.ID{1}, wire.Lease{LeaseID: 5}.Append(nil))
		if answer := <-b.sent; answer != (wire.Decline{LeaseID: 5}) {
			b.t.Errorf("it is answered by %+v", answer)
		}
		b.wantNothingLeft()
	})
}

func TestASilentStationGetsABoundedNumberOfResults(t *testing.T) {
	core, now := NewCore(1, func(box.ID, []byte) {}), time.Now()
	for i := range 2 * returnWindow {
		core.Receive(now, box.ID{byte(i), byte(i >> 8)}, wire.Lease{}, &Assignment{})
	}
	finished := 0
	for run := core.Start(); run != nil; run = core.Start() {
		core.Finish(now, run, nil, box.Outcome{})
		finished++
	}
	if core.Receive(now, box.ID{}, wire.Close{}, nil); finished != returnWindow || core.Start() == nil {
		t.Errorf("%d ran before any Close, want %d, and one more after it", finished, returnWindow)
	}
}

func TestABoxThatLeavesAsALeaseArrivesDeclinesIt(t *testing.T) {
	onBench(t, func(b bench) {
		busy := true
		b.config.Lookup = func(id box.ID) (Assignment, bool) {
			was := busy
			if busy = false; was {
				b.Drop(id)
			}
			return Assignment{Instance: instance}, was
		}
		b.lease(1)
		if answer := <-b.sent; answer != (wire.Decline{LeaseID: 1}) {
			b.t.Fatalf("the answer is %+v", answer)
		}
		b.wantNothingLeft()
	})
}
