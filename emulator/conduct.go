package emulator

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
)

const (
	// inUseSlowdown is what the OddCI paper measured on a box while its TV was on.
	inUseSlowdown = 1.65
	// spell is how long a box stays in use, or on standby, before it is drawn again.
	spell = time.Minute
)

// Conduct is how boxes differ from the machine that runs their tasks. In the zero
// value all are honest, and as fast as that machine.
type Conduct struct {
	Liars float64 // the share of boxes that spoil every result, each in its own way
	InUse float64 // the share of the time that a box's TV is on, which slows it 1.65 times

	// Spread is how many times slower the slowest box is than the machine; speeds
	// between are log-uniform. With ByCPU they follow the cpu attribute instead,
	// and the highest is the machine's.
	Spread float64
	ByCPU  bool
}

// actor changes the real runs of tasks into those of an audience's boxes.
type actor struct {
	Conduct
	population *Population
	total      int
	topCPU     float64
	start      time.Time
}

// alter returns what a worker is to do to each run, or nil for nothing.
func (a *Audience) alter() func(box.ID, []byte, box.Outcome) ([]byte, box.Outcome) {
	if a.config.Conduct == (Conduct{}) {
		return nil
	}
	act := newActor(a.config.Conduct, &a.config.Population, a.total)
	return func(id box.ID, output []byte, outcome box.Outcome) ([]byte, box.Outcome) {
		index := indexOf(id, act.total)
		if act.lies(index) && !outcome.Failed() {
			output = fmt.Appendf(slices.Clip(output[:min(len(output), box.MaxPayload-100)]), "a lie from box %s\n", id)
		}
		return output, act.slow(index, time.Since(act.start), outcome)
	}
}

func newActor(conduct Conduct, p *Population, total int) *actor {
	act := &actor{Conduct: conduct, population: p, total: total, start: time.Now()}
	for _, a := range p.Boxes {
		act.topCPU = max(act.topCPU, a.Numbers[box.CPU])
	}
	if len(p.Boxes) == 0 {
		act.topCPU = mixedModels[len(mixedModels)-1].Numbers[box.CPU]
	}
	return act
}

// lies spaces the liars evenly, so that even a small audience has its share of them.
func (act *actor) lies(index int) bool {
	return math.Round(float64(index+1)*act.Liars) > math.Round(float64(index)*act.Liars)
}

// slow stretches a run that started at the given time since the audience did.
func (act *actor) slow(index int, now time.Duration, run box.Outcome) box.Outcome {
	factor := math.Pow(max(act.Spread, 1), act.draw(index, -1))
	if cpu := act.population.attributes(index).Numbers[box.CPU]; act.ByCPU && cpu > 0 {
		factor = min(act.topCPU/cpu, MaxSpread)
	}
	left := time.Duration(float64(run.WallTime) * factor)
	run.CPUTime, run.WallTime = time.Duration(float64(run.CPUTime)*factor), 0
	now += time.Duration(act.draw(index, -2) * float64(spell)) // boxes do not switch in step
	best := 1 / inUseSlowdown
	for left > time.Nanosecond {
		at, share := now+run.WallTime, 1.0
		if act.draw(index, int64(at/spell)) < act.InUse {
			share /= inUseSlowdown
		}
		step := min(spell-at%spell, time.Duration(float64(left)/share))
		left -= time.Duration(float64(step) * share)
		run.WallTime, best = run.WallTime+step, max(best, share)
	}
	run.PeakShare *= best
	return run
}

// MaxSpread is how many times slower than the machine a box can be.
const MaxSpread = 1000

// draw returns a box's n-th number from 0 to 1, the same each time.
func (act *actor) draw(index int, n int64) float64 {
	return rand.New(rand.NewPCG(act.population.draws(index).Uint64(), uint64(n))).Float64()
}
