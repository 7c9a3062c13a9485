package serendipity

import (
	"cmp"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// What is assumed of a box that declares nothing, and of a block without results.
const (
	usualMHz    = 1000
	usualCycles = usualMHz // millions: a second's work
	longestTask = 30 * 24 * time.Hour
)

// taskTimes estimates how long a block's next task takes, from its finished ones.
type taskTimes struct {
	tasks       float64
	cycles      float64 // millions, in all
	resultBytes float64
	byMember    map[backend.Member]time.Duration // recent tasks weigh most
}

func (t *taskTimes) record(member backend.Member, run backend.Attempt) {
	// The box's own figure leaves out its queue, but cannot exceed the station's.
	took := min(max(run.Outcome.WallTime, time.Microsecond), run.Returned.Sub(run.Leased))
	t.tasks++
	t.cycles += took.Seconds() * clockRate(member.Attributes())
	t.resultBytes += float64(run.OutputBytes)
	t.byMember[member] = (cmp.Or(t.byMember[member], took) + took) / 2
}

// on returns the time from a task's lease to its result, on an idle core of a
// member: by the member's own tasks, or else by the others' and its clock rate.
func (t *taskTimes) on(member backend.Member, inputBytes int64) time.Duration {
	attributes := member.Attributes()
	cycles, bytes := float64(usualCycles), float64(inputBytes)
	if t.tasks > 0 {
		cycles, bytes = t.cycles/t.tasks, bytes+t.resultBytes/t.tasks
	}
	seconds := cmp.Or(t.byMember[member].Seconds(), cycles/clockRate(attributes))
	if kilobits := attributes.Numbers[box.Bandwidth]; kilobits >= 1 {
		seconds += bytes * 8 / (kilobits * 1000)
	}
	return max(time.Duration(min(seconds, longestTask.Seconds())*float64(time.Second)), time.Microsecond)
}

func clockRate(a *box.Attributes) float64 {
	if mhz := a.Numbers[box.CPU]; mhz >= 1 {
		return min(mhz, 1e6)
	}
	return usualMHz
}
