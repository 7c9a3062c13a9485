package emulator

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/pna/worker"
)

const (
	// inUseSlowdown is what the OddCI paper measured on a box while its TV was on.
	inUseSlowdown = 1.65
	// usePeriod is how long a box stays in use, or on standby, before it is drawn again.
	usePeriod = time.Minute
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

// behaviour changes the real runs of tasks into those of an audience's boxes.
type behaviour struct {
	Conduct
	population *Population
	total      int
	topCPU     float64
	start      time.Time
}

// runner returns how the audience's boxes run tasks.
func (a *Audience) runner() worker.RunFunc {
	inSandbox := func(ctx context.Context, run *worker.Run, done func([]byte, box.Outcome)) {
		task := run.Task()
		attributes := a.config.attributes(indexOf(run.Box, a.total))
		// A real box gives no task more than its mem attribute.
		if mem := attributes.Numbers[box.Memory]; mem > 0 {
			task.Limits.Memory = int64(min(float64(cmp.Or(task.Limits.Memory, dve.DefaultMemory)), mem*(1<<20)))
		}
		done(worker.Execute(ctx, a.config.Sandbox.AsOn(attributes.Arch), run.Program, task))
	}
	if a.config.Conduct == (Conduct{}) {
		return inSandbox
	}
	b := newBehaviour(a.config.Conduct, &a.config.Population, a.total)
	return func(ctx context.Context, run *worker.Run, done func([]byte, box.Outcome)) {
		inSandbox(ctx, run, func(output []byte, outcome box.Outcome) {
			index := indexOf(run.Box, b.total)
			if b.lies(index) && !outcome.Failed() {
				output = fmt.Appendf(slices.Clip(output[:min(len(output), box.MaxPayload-100)]), "a lie from box %s\n", run.Box)
			}
			// A slow box stays occupied for the difference, while the sandbox serves others.
			slowed := b.slow(index, time.Since(b.start), outcome)
			time.AfterFunc(slowed.WallTime-outcome.WallTime, func() { done(output, slowed) })
		})
	}
}

func newBehaviour(conduct Conduct, p *Population, total int) *behaviour {
	b := &behaviour{Conduct: conduct, population: p, total: total, start: time.Now()}
	for _, a := range p.Boxes {
		b.topCPU = max(b.topCPU, a.Numbers[box.CPU])
	}
	if len(p.Boxes) == 0 {
		b.topCPU = mixedModels[len(mixedModels)-1].Numbers[box.CPU]
	}
	return b
}

// lies spaces the liars evenly, so that even a small audience has its share of them.
func (b *behaviour) lies(index int) bool {
	return math.Round(float64(index+1)*b.Liars) > math.Round(float64(index)*b.Liars)
}

// slow stretches a run that started at the given time since the audience did.
func (b *behaviour) slow(index int, now time.Duration, run box.Outcome) box.Outcome {
	factor := math.Pow(max(b.Spread, 1), b.draw(index, -1))
	if cpu := b.population.attributes(index).Numbers[box.CPU]; b.ByCPU && cpu > 0 {
		factor = min(b.topCPU/cpu, MaxSpread)
	}
	left := time.Duration(float64(run.WallTime) * factor)
	run.CPUTime, run.WallTime = time.Duration(float64(run.CPUTime)*factor), 0
	now += time.Duration(b.draw(index, -2) * float64(usePeriod)) // boxes do not switch in step
	best := 1 / inUseSlowdown
	for left > time.Nanosecond {
		at, share := now+run.WallTime, 1.0
		if b.draw(index, int64(at/usePeriod)) < b.InUse {
			share /= inUseSlowdown
		}
		step := min(usePeriod-at%usePeriod, time.Duration(float64(left)/share))
		left -= time.Duration(float64(step) * share)
		run.WallTime, best = run.WallTime+step, max(best, share)
	}
	run.PeakShare *= best
	return run
}

// MaxSpread is how many times slower than the machine a box can be.
const MaxSpread = 1000

// draw returns a box's n-th number from 0 to 1, the same each time.
func (b *behaviour) draw(index int, n int64) float64 {
	return rand.New(rand.NewPCG(b.population.draws(index).Uint64(), uint64(n))).Float64()
}
