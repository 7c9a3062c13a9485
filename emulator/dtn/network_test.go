package dtn

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend/serendipity/contactnet"
)

// onTrace returns a scenario in which node a submits, at time 0, tasks of 10 s
// that take 1 s to send and 0.1 s to return.
func onTrace(t *testing.T, allocator Allocator, tasks int, lines ...string) Scenario {
	t.Helper()
	trace, err := ReadTrace(strings.NewReader(strings.Join(lines, "\n")))
	if err == nil {
		err = errors.Join(trace.SubmitFrom("a"), trace.SubmitAt(0))
	}
	if err != nil {
		t.Fatal(err)
	}
	s := BaseCase()
	s.Allocator, s.Trace, s.Blocks = allocator, trace, []Block{{Tasks: tasks}}
	s.Bandwidth, s.TaskTime, s.TaskBytes, s.ResultBytes = 8000, 10*time.Second, 1000, 100
	return s
}

func emulate(t *testing.T, s Scenario, runs int) Summary {
	t.Helper()
	summary, err := Emulate(t.Context(), s, 1, runs)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func TestWorkedExamples(t *testing.T) {
	for name, c := range map[string]struct {
		scenario         Scenario
		seconds, traffic float64
	}{
		"two nodes share the work": {
			onTrace(t, WaterFilling, 4, "0 CONN a b up", "999 CONN a b down"), 21.1, 2200,
		},
		"a cut transfer costs its bytes and moves nothing": {
			onTrace(t, UpCoD, 4, "0 CONN a b up", "0.5 CONN a b down"), 40, 500,
		},
		"a result waits for the next contact": {
			onTrace(t, UpCoD, 4, "0 CONN a b up", "1 CONN a b down", "35 CONN a b up", "36 CONN a b down"), 35.1, 1100,
		},
		"a result comes back through another node": {
			onTrace(t, UpCoD, 4, "0 CONN a b up", "1 CONN a b down", "20 CONN b c up", "21 CONN b c down", "33 CONN c a up", "34 CONN c a down"), 33.1, 1200,
		},
		"the initiator runs what never comes back": {
			onTrace(t, UpCoD, 4, "0 CONN a b up", "1 CONN a b down"), 40, 1000,
		},
		"pCoD foresees that": {
			onTrace(t, PCoD, 4, "0 CONN a b up", "1 CONN a b down"), 40, 0,
		},
		"two links share one radio": {
			onTrace(t, WaterFilling, 3, "0 CONN a b up", "0 CONN a c up", "999 CONN a b down", "999 CONN a c down"), 12.1, 2200,
		},
	} {
		got := emulate(t, c.scenario, 1)
		if math.Abs(got.Seconds.Mean-c.seconds) > 1e-6 || got.TrafficBytes.Mean != c.traffic {
			t.Errorf("%s: %v s and %v bytes, want %v and %v", name, got.Seconds.Mean, got.TrafficBytes.Mean, c.seconds, c.traffic)
		}
	}
}

func TestLateTaskOvertakesOnlyItsOwnJob(t *testing.T) {
	mine, other := &job{priorities: []float64{0, 1}}, &job{priorities: []float64{9}}
	low, high, foreign := &block{job: mine, index: 0}, &block{job: mine, index: 1}, &block{job: other}
	var d node
	for i, b := range []*block{low, foreign, low, high} {
		d.enqueue(&parcel{task: &task{block: b}}, booking{due: time.Duration(i)})
	}
	var got []*block
	for _, s := range d.queue {
		got = append(got, s.parcel.task.block)
	}
	if !slices.Equal(got, []*block{high, foreign, low, low}) {
		t.Error("want the urgent task first, and the other job's still second")
	}
}

// Alone in the network, WaterFilling meets no surprise. This holds the planner
// and the emulator, which share no timing code, to each other.
func TestWaterFillingEndsAsPlanned(t *testing.T) {
	s := BaseCase()
	s.Blocks = []Block{{Tasks: 300}}
	prepared, _ := prepare(s)
	for seed := range uint64(5) {
		var timeline Timeline
		n, err := prepared.run(t.Context(), seed, &timeline)
		if err != nil {
			t.Fatal(err)
		}
		work := contactnet.Work{Initiator: timeline.Initiator, Input: s.TaskBytes, Result: s.ResultBytes, Time: s.TaskTime}
		left := s.Blocks[0].Tasks
		for p := range contactnet.NewWaterFilling(s.Nodes).Place(contactnet.NewRouter(n.plan), 0, work) {
			if left--; left == 0 {
				if n.now != p.Complete {
					t.Errorf("seed %d ended at %v, planned for %v", seed, n.now, p.Complete)
				}
				break
			}
		}
	}
}

func TestRandomScenariosEndWithinTheirBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		s := BaseCase()
		s.Allocator, s.Mobility = Allocators()[random.IntN(4)], Mobilities()[random.IntN(4)]
		s.Nodes, s.Jobs, s.Speed, s.Radius = 1+random.IntN(8), 1+random.IntN(3), float64(random.IntN(4)*10), float64(random.IntN(5)*300)
		s.TaskBytes, s.ResultBytes = 1+random.Int64N(3)*2e6, 1+random.Int64N(3)*2e6
		s.Blocks = []Block{{Tasks: 1 + random.IntN(20)}, {Tasks: random.IntN(9), After: []int{0}}, {Tasks: random.IntN(9)}, {Tasks: random.IntN(9), After: []int{1, 2}}}
		got := emulate(t, s, 2)
		if got.Speedup.Mean > float64(s.Nodes) || got.Speedup.Mean < 0.999/float64(s.Jobs) || got != emulate(t, s, 2) {
			t.Fatalf("%+v gives %+v, or not twice the same", s, got)
		}
	}
}

func TestBadScenariosAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Scenario){
		"allocator":     func(s *Scenario) { s.Allocator = "fastest" },
		"mobility":      func(s *Scenario) { s.Mobility = "" },
		"501 nodes":     func(s *Scenario) { s.Nodes = 501 },
		"m/s":           func(s *Scenario) { s.Speed = math.NaN() },
		"0 tasks":       func(s *Scenario) { s.Blocks = nil },
		"cycle":         func(s *Scenario) { s.Blocks[0].After = []int{0} },
		"less speed":    func(s *Scenario) { s.Nodes, s.Speed = 500, 1000 },
		"0 bit/s":       func(s *Scenario) { s.Bandwidth = 0 },
		"100,000 tasks": func(s *Scenario) { s.Jobs = 1000 },
	} {
		s := BaseCase()
		change(&s)
		if _, err := Emulate(t.Context(), s, 1, 1); !errors.Is(err, ErrScenario) || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one about %q", err, want)
		}
	}
}

func TestEstimateFollowsStudentsTable(t *testing.T) {
	for runs, tValue := range map[int]float64{2: 12.706, 10: 2.262, 30: 2.045} {
		got := estimate(slices.Repeat([]float64{4, 6}, runs/2))
		if want := tValue / math.Sqrt(float64(runs-1)); got.Mean != 5 || math.Abs(got.Margin-want) > 1e-3 {
			t.Errorf("%d runs: %+v, want 5 ± %v", runs, got, want)
		}
	}
}
