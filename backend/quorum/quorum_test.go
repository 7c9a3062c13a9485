package quorum_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/internal/trial"
	"github.com/oddci/oddci/backend/quorum"
	"github.com/oddci/oddci/box"
)

// world is a station whose program counts its runs.
type world struct {
	*backendtest.Simulation
	boxes []*backendtest.Box
	runs  int
}

func newWorld(seed uint64, boxes int) *world {
	s := backendtest.New(backendtest.Config{Seed: seed, RoundTrip: 100 * time.Millisecond, Jitter: 50 * time.Millisecond, Wakeup: time.Second})
	return &world{Simulation: s, boxes: s.AddBoxes(boxes, nil)}
}

// job copies numbers at one a second, and lets tamper spoil the run.
func (w *world) job(records int64, agree int, settings backend.Settings, tamper func(backendtest.Call) (exitCode int)) backend.JobSpec {
	image := w.Image(func(c backendtest.Call) box.Outcome {
		w.runs++
		outcome := trial.Copy(c, 1)
		outcome.ExitCode = tamper(c)
		return outcome
	})
	spec := trial.Job(image, records, map[string]backend.Settings{quorum.Name: settings, quorum.ReputationName: nil})
	spec.Blocks[0].Quorum = agree
	return spec
}

// lie has the boxes for which liar holds each return something of their own.
func lie(liar func(*backendtest.Box) bool) func(backendtest.Call) int {
	return func(c backendtest.Call) int {
		if liar(c.Box) {
			fmt.Fprintln(c.Stdout, c.Box.ID)
		}
		return 0
	}
}

func everyFifth(b *backendtest.Box) bool { return b.Index%5 == 0 }
func nobody(*backendtest.Box) bool       { return false }

func (w *world) indexOf(id box.ID) int {
	return slices.IndexFunc(w.boxes, func(b *backendtest.Box) bool { return b.ID == id })
}

func TestHonestBoxesRunEachTaskQuorumTimes(t *testing.T) {
	for agree := 1; agree <= 3; agree++ {
		w := newWorld(1, 7)
		status := trial.Exact(t, w.Simulation, trial.Submit(t, w.Simulation, w.job(100, agree, nil, lie(nobody))), 100)
		if w.runs != 100*agree || len(status.UseList) != 7 || status.Ignored != 0 {
			t.Errorf("quorum %d: %d runs, lists %+v", agree, w.runs, status.JobDetail)
		}
	}
}

func TestLiarsAreOutvotedIgnoredAndReplaced(t *testing.T) {
	for seed := range uint64(10) {
		w := newWorld(seed, 40)
		spec := w.job(1000, 2, nil, lie(everyFifth))
		spec.Size = 20
		job := trial.Submit(t, w.Simulation, spec)
		w.Run(60 * time.Second)
		if seed%2 == 1 {
			w.Restart()
		}
		w.Run(10 * time.Second)
		members := slices.DeleteFunc(slices.Clone(w.boxes), func(b *backendtest.Box) bool { return b.Instance() == [16]byte{} })
		if len(members) != 20 || slices.ContainsFunc(members, everyFifth) {
			t.Errorf("seed %d: %d members, or a liar among them", seed, len(members))
		}
		status := trial.Exact(t, w.Simulation, job, 1000)
		for _, ignored := range status.IgnoreList {
			if !everyFifth(w.boxes[w.indexOf(ignored.Box)]) || !strings.HasPrefix(ignored.Reason, "outvoted on") {
				t.Errorf("seed %d: ignored %+v", seed, ignored)
			}
		}
		t.Logf("seed %d: %d liars ignored, %.2f runs a task", seed, status.Ignored, float64(w.runs)/1000)
	}
}

func TestOneLieCostsLeasesUntilItIsLivedDown(t *testing.T) {
	w := newWorld(1, 3)
	lied := false
	job := trial.Submit(t, w.Simulation, w.job(200, 2, nil, lie(func(b *backendtest.Box) bool {
		first := b.Index == 0 && !lied
		lied = lied || first
		return first
	})))
	limited := func(b backend.BoxStanding) bool { return b.MaxLeases == 1 && b.Box == w.boxes[0].ID }
	if w.Run(8 * time.Second); !slices.ContainsFunc(w.Status(job).UseList, limited) {
		t.Errorf("not limited: %+v", w.Status(job).UseList)
	}
	if status := trial.Exact(t, w.Simulation, job, 200); slices.ContainsFunc(status.UseList, limited) || status.Ignored != 0 {
		t.Errorf("not pardoned: %+v", status.JobDetail)
	}
}

func TestNonDeterministicProgramFailsClearly(t *testing.T) {
	for boxes, runs := range map[int]int{2: 2, 5: 5, 30: 12} {
		w := newWorld(1, boxes)
		job := trial.Submit(t, w.Simulation, w.job(4, 2, nil, lie(func(*backendtest.Box) bool { return true })))
		status := w.Wait(job, time.Hour)
		if status.State != backend.Failed || !strings.Contains(status.Error, "non-deterministic") || w.runs != 4*runs || status.Ignored != 0 {
			t.Errorf("%d boxes: %s after %d runs, %d ignored: %s", boxes, status.State, w.runs, status.Ignored, status.Error)
		}
	}
}

func TestATieWakesAnotherBox(t *testing.T) {
	w := newWorld(1, 3)
	liar := -1
	spec := w.job(20, 2, nil, lie(func(b *backendtest.Box) bool {
		if liar < 0 {
			liar = b.Index
		}
		return b.Index == liar
	}))
	spec.Size = 2
	trial.Exact(t, w.Simulation, trial.Submit(t, w.Simulation, spec), 20)
}

func TestColludingBoxesWin(t *testing.T) {
	w := newWorld(1, 2)
	job := trial.Submit(t, w.Simulation, w.job(1, 2, nil, func(c backendtest.Call) int {
		fmt.Fprintln(c.Stdout, "agreed")
		return 0
	}))
	w.Wait(job, time.Hour)
	if output, err := w.Output(job); string(output) != "1\nagreed\n" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestABoxThatKeepsFailingIsIgnored(t *testing.T) {
	w := newWorld(1, 10)
	status := trial.Exact(t, w.Simulation, trial.Submit(t, w.Simulation, w.job(300, 1, nil, func(c backendtest.Call) int {
		if c.Box.Index == 3 {
			return 1
		}
		return 0
	})), 300)
	if status.Ignored != 1 || status.IgnoreList[0].Box != w.boxes[3].ID || !strings.Contains(status.IgnoreList[0].Reason, "in a row") || status.Retried > 6 {
		t.Errorf("%d retries, IgnoreList %+v", status.Retried, status.IgnoreList)
	}
}

func TestAFaultyProgramCondemnsNoBox(t *testing.T) {
	for _, chance := range []float64{1, 0.3} {
		w, random := newWorld(1, 10), rand.New(rand.NewPCG(1, 1))
		job := trial.Submit(t, w.Simulation, w.job(500, 1, nil, func(backendtest.Call) int { return int(random.Float64() + chance) }))
		if status := w.Wait(job, time.Hour); status.State != backend.Failed || status.Ignored != 0 {
			t.Errorf("failing with chance %v: %s, IgnoreList %+v", chance, status.State, status.IgnoreList)
		}
	}
}

func TestTrustedBoxesAreOnlySpotChecked(t *testing.T) {
	settings := backend.Settings{"trust": "10"}
	w := newWorld(1, 20)
	trial.Exact(t, w.Simulation, trial.Submit(t, w.Simulation, w.job(3000, 2, settings, lie(everyFifth))), 3000)
	if t.Logf("%.2f runs a task", float64(w.runs)/3000); w.runs < 3200 || w.runs > 3700 {
		t.Errorf("%d runs, want about 1.15 a task", w.runs)
	}

	// A box that turns after it has earned trust is caught, but not at once.
	w = newWorld(1, 20)
	turn := w.Now().Add(time.Minute)
	job := trial.Submit(t, w.Simulation, w.job(3000, 2, settings, lie(func(b *backendtest.Box) bool { return b.Index == 0 && w.Now().After(turn) })))
	if status := w.Wait(job, time.Hour); status.Ignored != 1 || status.IgnoreList[0].Box != w.boxes[0].ID {
		t.Errorf("IgnoreList %+v", status.IgnoreList)
	}
}

func TestImpossibleQuorumsAreRefused(t *testing.T) {
	w := newWorld(1, 1)
	small := w.job(1, 3, nil, lie(nobody))
	small.Size = 2
	for want, spec := range map[string]backend.JobSpec{
		"raise the size": small,
		"replicas is 2":  w.job(1, 3, backend.Settings{"replicas": "2"}, lie(nobody)),
		"from 0 to 1":    w.job(1, 2, backend.Settings{"spot-check": "5"}, lie(nobody)),
	} {
		if _, err := w.Submit(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
