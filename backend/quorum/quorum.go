// Package quorum checks results by running each task on several boxes, and rates
// boxes by how their runs compare with those of others.
//
// Agreement is counted by box id. It is no defence against boxes that collude,
// nor against one owner who holds many keys.
package quorum

import (
	"cmp"
	"fmt"
	"math"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// Name is the plugin that enforces [backend.BlockSpec.Quorum]. Its settings:
//
//	replicas    the most results to gather for one task (4 × quorum + 4)
//	trust       confirmed results after which a box's word is enough (0: never)
//	spot-check  the share of a trusted box's results that are still checked (0.1)
const Name = "quorum"

func init() { backend.Register(Name, newVerifier) }

type verifier struct {
	job       backend.Job
	replicas  int
	trust     int
	spotCheck float64

	confirmed map[box.ID]int // results that others bore out; outvoted once it has lost a vote
	present   map[box.ID]backend.Crew
	ignored   map[backend.Crew]int
}

const outvoted = -1

func newVerifier(job backend.Job, settings backend.Settings) (backend.Plugin, error) {
	v := &verifier{
		job: job, spotCheck: 0.1,
		confirmed: map[box.ID]int{}, present: map[box.ID]backend.Crew{}, ignored: map[backend.Crew]int{},
	}
	err := settings.Read(backend.Count("replicas", &v.replicas), backend.Count("trust", &v.trust), backend.Number("spot-check", &v.spotCheck))
	if err != nil {
		return backend.Plugin{}, err
	}
	if v.spotCheck > 1 {
		return backend.Plugin{}, fmt.Errorf("setting spot-check is %v: want a share from 0 to 1", v.spotCheck)
	}
	for _, b := range job.Spec().Blocks {
		if size := job.Spec().Size; size > 0 && size < b.Quorum {
			return backend.Plugin{}, fmt.Errorf("a quorum of %d needs that many boxes and the size is %d: raise the size", b.Quorum, size)
		}
		if v.replicas > 0 && v.replicas < b.Quorum {
			return backend.Plugin{}, fmt.Errorf("a quorum of %d needs that many results and replicas is %d: raise it", b.Quorum, v.replicas)
		}
	}
	return backend.Plugin{Verifier: v, Observer: v}, nil
}

func (v *verifier) Judge(t backend.Task) backend.Verdict {
	quorum := max(t.Block().Spec().Quorum, 1)
	votes := count(t.Attempts())
	if len(votes.voters) == 0 {
		if leases := t.Leases(); len(leases) == 1 && v.trusted(leases[0].Box) {
			return backend.Verdict{Need: 1}
		}
		return backend.Verdict{Need: quorum}
	}
	// Drawn only now, so that a box cannot tell which of its results are checked.
	if len(votes.voters) == 1 && len(t.Leases()) == 0 && v.trusted(votes.voters[0]) && v.job.Rand().Float64() >= v.spotCheck {
		return backend.Verdict{}
	}
	need := quorum - votes.most
	if need <= 0 {
		return backend.Verdict{}
	}
	if len(votes.voters)+need > cmp.Or(v.replicas, 4*quorum+4) {
		return votes.failure(quorum, "")
	}
	if len(votes.results) > 1 && need > v.unheard(t.Block().Crew(), votes.voters) {
		return votes.failure(quorum, ", and no other box is left to ask")
	}
	return backend.Verdict{Need: need}
}

func (v *verifier) trusted(id box.ID) bool { return v.trust > 0 && v.confirmed[id] >= v.trust }

// unheard returns how many boxes that have not voted the crew has or can get.
func (v *verifier) unheard(crew backend.Crew, voters []box.ID) int {
	if crew.Supply().Audience == 0 {
		return math.MaxInt // the audience is still being counted
	}
	boxes := crew.Len()
	if v.job.Spec().Instance == uuid.Nil {
		boxes = max(boxes, crew.Supply().Suitable-v.ignored[crew])
	}
	for _, id := range voters {
		if v.present[id] == crew {
			boxes--
		}
	}
	return boxes
}

func (v *verifier) Observe(e backend.Event) {
	switch e.Kind {
	case backend.MemberJoined:
		v.present[e.Member.ID()] = e.Member.Crew()
	case backend.MemberLeft:
		delete(v.present, e.Member.ID())
		if v.job.Standing(e.Member.ID()).Ignored {
			v.ignored[e.Member.Crew()]++
		}
	case backend.TaskAccepted:
		if v.trust > 0 {
			v.credit(e.Task.Attempts(), e.Attempt.Result)
		}
	}
}

func (v *verifier) credit(runs []backend.Attempt, accepted box.Digest) {
	if count(runs).most < 2 {
		return
	}
	for _, run := range runs {
		switch {
		case run.Outcome.Failed():
		case run.Result != accepted:
			v.confirmed[run.Box] = outvoted
		case v.confirmed[run.Box] != outvoted:
			v.confirmed[run.Box]++
		}
	}
}
