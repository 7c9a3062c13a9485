package unison

import (
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
)

// turns keeps a job to its share of the audience.
type turns struct{ job backend.Job }

func (t turns) Shape(crew backend.Crew, instance *backend.InstanceSpec) {
	instance.Size = min(instance.Size, share(t.job, crew))
}

// share returns how many boxes a crew gets when the station's crews take one each
// in turn, the oldest first. All compete for the audience, and those with the same
// requirements also for the boxes that meet them.
func share(job backend.Job, crew backend.Crew) int {
	supply := crew.Supply()
	if supply.Audience == 0 {
		return crew.Wanted()
	}
	var all, alike rivals
	for other := range job.Station() {
		if other.Spec().Instance != uuid.Nil {
			continue
		}
		for _, c := range other.Crews() {
			all.add(c, c == crew)
			if slices.Equal(c.Require(), crew.Require()) {
				alike.add(c, c == crew)
			}
		}
	}
	return min(all.deal(supply.Audience), alike.deal(supply.Suitable))
}

// rivals are the boxes that each of several crews can use, the oldest first.
type rivals struct {
	wants []int
	own   int // the place of the crew that asks
}

func (r *rivals) add(c backend.Crew, own bool) {
	want := c.Wanted()
	if own {
		r.own = len(r.wants)
	} else if supply := c.Supply(); supply.Audience > 0 {
		want = min(want, supply.Suitable)
	}
	r.wants = append(r.wants, want)
}

// deal returns the asking crew's part of the boxes. Where no rival goes short it
// is all that the crew wants, so that boxes which tune in later can join.
func (r *rivals) deal(boxes int) int {
	want := r.wants[r.own]
	sorted := slices.Sorted(slices.Values(r.wants))
	for len(sorted) > 0 && sorted[0] <= boxes/len(sorted) {
		boxes, sorted = boxes-sorted[0], sorted[1:]
	}
	if len(sorted) <= 1 || want < sorted[0] {
		return want
	}
	rounds, spare := boxes/len(sorted), boxes%len(sorted)
	for _, older := range r.wants[:r.own] {
		if older > rounds {
			spare--
		}
	}
	if spare > 0 {
		return rounds + 1
	}
	return rounds
}
