package velocity

import (
	"cmp"
	"math"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// pace is what the results of one block have shown.
type pace struct {
	boxes      map[backend.Member]speed
	throughput float64       // of those boxes together, in records a second
	quickest   time.Duration // from a lease to its result: about what any task costs
	records    int64
	output     int64 // bytes that those records gave
}

type speed struct {
	velocity float64 // of one task, in records a second
	cores    int
}

func newPace() *pace { return &pace{boxes: map[backend.Member]speed{}, quickest: math.MaxInt64} }

func (p *pace) record(e backend.Event, velocity float64) {
	p.forget(e.Member)
	p.boxes[e.Member] = speed{velocity, e.Member.Cores()}
	p.throughput += velocity * float64(e.Member.Cores())
	p.quickest = min(p.quickest, e.Attempt.Returned.Sub(e.Attempt.Leased))
	p.records += e.Task.Records()
	p.output += e.Attempt.OutputBytes
}

func (p *pace) forget(m backend.Member) {
	p.throughput -= p.boxes[m].velocity * float64(p.boxes[m].cores)
	delete(p.boxes, m)
}

// tailParts is into how many tasks a box's share of the remaining work is cut:
// one to run, one to queue behind it, and one in case the box slows down.
const tailParts = 3

// tailSeconds returns how long a task may take without holding up the block's
// end. Boxes that are yet to be measured, or yet to wake, count as average ones.
func (p *pace) tailSeconds(b backend.Block) float64 {
	crew := b.Crew()
	expected := crew.Wanted()
	if supply := crew.Supply(); supply.Audience > 0 {
		expected = min(expected, supply.Suitable)
	}
	throughput := p.throughput / float64(len(p.boxes)) * float64(max(expected, crew.Len(), len(p.boxes)))
	return max(float64(b.Uncut())/throughput/tailParts, p.quickest.Seconds())
}

// recordsThatFit returns how many records fill half of a task's output limit.
func (p *pace) recordsThatFit(b backend.Block) float64 {
	limit := cmp.Or(b.Spec().Limits.Output, box.MaxPayload)
	return float64(limit) / 2 * float64(p.records) / float64(max(p.output, 1))
}
