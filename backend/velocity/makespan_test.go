package velocity_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/internal/trial"
	"github.com/oddci/oddci/backend/velocity"
	"github.com/oddci/oddci/box"
)

const (
	ideal         = 10 * time.Minute // 10 T
	inUseSlowdown = 1.65
)

// audience is 100 boxes whose standby speeds are log-uniform from 1 to 10 records
// a second. If it watches TV, each box is in use for half of the minutes.
type audience struct {
	seed    uint64
	watches bool
	speeds  [100]float64
}

func newAudience(seed uint64, watches bool) *audience {
	a, random := &audience{seed: seed, watches: watches}, rand.New(rand.NewPCG(seed, 0))
	for i := range a.speeds {
		a.speeds[i] = math.Pow(10, random.Float64())
	}
	return a
}

// share returns the part of its processor that a box can spare in some minute.
func (a *audience) share(index, minute int) float64 {
	if a.watches && rand.NewPCG(a.seed<<32|uint64(index), uint64(minute)).Uint64()&1 == 1 {
		return 1 / inUseSlowdown
	}
	return 1
}

// records returns what the audience gets through in the ideal time.
func (a *audience) records() int64 {
	var total float64
	for i, speed := range a.speeds {
		for minute := range int(ideal.Minutes()) {
			total += 60 * speed * a.share(i, minute)
		}
	}
	return int64(total)
}

// makespan runs the job, and returns its time as a multiple of the ideal.
func (a *audience) makespan(t *testing.T, cut func(*backend.JobSpec)) float64 {
	s := backendtest.New(backendtest.Config{Seed: a.seed, RoundTrip: 2 * time.Second})
	s.AddBoxes(len(a.speeds), nil)
	start := s.Now()
	spec := trial.Job(s.Image(func(c backendtest.Call) box.Outcome {
		outcome := box.Outcome{CPUTime: trial.Copy(c, a.speeds[c.Box.Index]).WallTime}
		for left := outcome.CPUTime; left > time.Microsecond; {
			at := c.Now.Sub(start) + outcome.WallTime
			share := a.share(c.Box.Index, int(at/time.Minute))
			step := min(time.Minute-at%time.Minute, time.Duration(float64(left)/share))
			left -= time.Duration(float64(step) * share)
			outcome.WallTime, outcome.PeakShare = outcome.WallTime+step, max(outcome.PeakShare, share)
		}
		return outcome
	}), a.records(), nil)
	spec.Size = len(a.speeds)
	cut(&spec)
	status := trial.Exact(t, s, trial.Submit(t, s, spec), a.records())
	t.Logf("chunk %d: %.3f of the ideal in %d tasks", spec.Blocks[0].Chunk, status.MakespanSeconds/ideal.Seconds(), status.Tasks)
	return status.MakespanSeconds / ideal.Seconds()
}

func auto(spec *backend.JobSpec) {
	spec.Blocks[0].AutoChunk, spec.Plugins = true, map[string]backend.Settings{velocity.Name: nil}
}

func TestMakespan(t *testing.T) {
	for _, watches := range []bool{false, true} {
		for seed := range uint64(3) {
			a := newAudience(seed, watches)
			weighted := a.makespan(t, auto)
			static := a.makespan(t, func(spec *backend.JobSpec) { spec.Blocks[0].Tasks = 100 })
			t.Logf("seed %d, changing speeds %v: auto takes %.3f of the ideal, an equal split %.2f times as long", seed, watches, weighted, static/weighted)
			if weighted > 1.1 || static < 3*weighted {
				t.Error("want at most 1.1 and at least 3")
			}
		}
	}
}

func TestKeepsUpWithTheBestFixedChunk(t *testing.T) {
	a := newAudience(0, false)
	best := math.Inf(1)
	for _, chunk := range []int64{16, 32, 64} {
		best = min(best, a.makespan(t, func(spec *backend.JobSpec) { spec.Blocks[0].Chunk = chunk }))
	}
	if weighted := a.makespan(t, auto); weighted > best*1.01 {
		t.Errorf("auto takes %.3f of the ideal, the best fixed chunk %.3f", weighted, best)
	}
}
