package backendtest_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

const patience = 24 * time.Hour

func wantOutput(t *testing.T, sim *backendtest.Simulation, job uuid.UUID, want string) backend.JobStatus {
	t.Helper()
	status := sim.Wait(job, patience)
	if status.State != backend.Done {
		t.Fatalf("the job is %s: %+v", status.State, status)
	}
	if got := string(testenv.Must(sim.Output(job))); got != want {
		t.Fatalf("the output is %.200q, want %.200q", got, want)
	}
	return status
}

type ledger struct {
	cursor  uint64
	records int64
	boxes   int
}

func (l *ledger) Cursor(context.Context) (uint64, error) { return l.cursor, nil }

func (l *ledger) Credit(_ context.Context, work []backend.Work, cursor uint64) error {
	for _, w := range work {
		l.records, l.boxes = l.records+w.Records, l.boxes+len(w.Boxes)
	}
	l.cursor = cursor
	return nil
}

// randomSizes gives every task another size.
type randomSizes struct{ job backend.Job }

func (randomSizes) Adapts(backend.Block) bool                     { return true }
func (s randomSizes) Records(backend.Block, backend.Member) int64 { return s.job.Rand().Int64N(9) }

// pairs accepts a result once two boxes have returned it.
type pairs struct{}

func (pairs) Judge(task backend.Task) backend.Verdict {
	attempts := task.Attempts()
	if len(attempts) == 0 {
		return backend.Verdict{Need: 2}
	}
	for _, earlier := range attempts[:len(attempts)-1] {
		if earlier.Result == attempts[len(attempts)-1].Result {
			return backend.Verdict{}
		}
	}
	return backend.Verdict{Need: 1}
}

// eager gives the oldest task a second lease, and keeps the station busy.
type eager struct{}

func (eager) Local(b backend.Block) backend.Task { return b.Next() }

func (eager) Replica(b backend.Block) backend.Task {
	for task := range b.Leased() {
		if len(task.Leases()) < 2 {
			return task
		}
	}
	return nil
}

func fixed(plugin backend.Plugin) backend.Factory {
	return func(backend.Job, backend.Settings) (backend.Plugin, error) { return plugin, nil }
}

var plugins = map[string]backend.Factory{
	"pairs": fixed(backend.Plugin{Verifier: pairs{}}),
	"eager": fixed(backend.Plugin{Replicator: eager{}}),
	"sizes": func(job backend.Job, _ backend.Settings) (backend.Plugin, error) {
		return backend.Plugin{Sizer: randomSizes{job}}, nil
	},
}

func TestEveryRecordIsAcceptedOnceWhateverGoesWrong(t *testing.T) {
	for seed := range uint64(160) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { runWithFaults(t, seed) })
	}
}

func runWithFaults(t *testing.T, seed uint64) (digest string) {
	random := rand.New(rand.NewPCG(seed, 7))
	sim := backendtest.New(backendtest.Config{
		Seed: seed, Plugins: plugins, Wakeup: time.Second, RoundTrip: 50 * time.Millisecond,
		Jitter: time.Duration(random.IntN(4000)) * time.Millisecond, Loss: random.Float64() / 4, Doubling: random.Float64() / 4,
	})
	boxes := sim.AddBoxes(3+random.IntN(8), nil)
	const records = 60
	var input strings.Builder
	for i := range records {
		padding := 0
		if random.IntN(20) == 0 {
			padding = random.IntN(120_000) // travels in pieces
		}
		fmt.Fprintf(&input, "%d%s\n", i, strings.Repeat(".", padding))
	}
	spec := backend.JobSpec{Size: 2 + random.IntN(6), Plugins: map[string]backend.Settings{}, Blocks: []backend.BlockSpec{{
		Name: "copy", Input: backend.Input{File: sim.Put([]byte(input.String()))}, Chunk: random.Int64N(4),
		Image: sim.Image(func(call backendtest.Call) box.Outcome {
			return backendtest.Copy(time.Duration(random.ExpFloat64() * float64(5*time.Second)))(call)
		}),
	}}}
	for i, name := range []string{"pairs", "eager", "sizes"} {
		if seed>>i&1 == 1 {
			spec.Plugins[name] = nil
		}
	}
	job, credit := testenv.Must(sim.Submit(spec)), &ledger{}
	sometime := func() time.Duration { return time.Duration(random.IntN(90_000)) * time.Millisecond }
	for range 10 {
		b, from := boxes[random.IntN(len(boxes))], sometime()
		turn := b.Switch
		if random.IntN(2) == 0 {
			turn = func(on bool) { b.Mute = !on }
		}
		sim.After(sometime(), func() { b.CutOff(sometime()) })
		sim.After(from, func() { turn(false) })
		sim.After(from+2*sometime(), func() { turn(true) })
	}
	for range 2 {
		sim.After(sometime(), sim.Restart)
		sim.After(sometime(), func() { sim.RestartAfter(1) })
		sim.After(sometime(), func() { testenv.Check(t, sim.Credit(credit)) })
	}
	status := wantOutput(t, sim, job, input.String())
	testenv.Check(t, sim.Credit(credit))
	var logged int64
	for _, task := range testenv.Must(sim.Log(job)) {
		logged += task.Records
	}
	if logged != records || credit.records != records || status.RecordsDone != records || status.Retried != 0 || status.Running != 0 {
		t.Errorf("%d records are logged and %d credited, want %d and no retry: %+v", logged, credit.records, records, status.Progress)
	}
	if open := sim.Instances(); len(open) != 0 {
		t.Errorf("instances are left: %+v", open)
	}
	return fmt.Sprint(status, testenv.Must(sim.Log(job)))
}

func TestASeedRepeatsItsRun(t *testing.T) {
	if first, second := runWithFaults(t, 7), runWithFaults(t, 7); first != second {
		t.Errorf("two runs differ:\n%s\n%s", first, second)
	}
}
