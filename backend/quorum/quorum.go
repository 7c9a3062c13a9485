// Package quorum checks results by running each task on several boxes, and rates
// boxes by how their runs compare with those of others.
//
// A stranger's boxes have one vote together: see [backend.Lender]. That is no defence
// against strangers who collude, nor against one who has many accounts or addresses.
package quorum

import (
	"cmp"
	"fmt"
	"math"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// Name is the plugin that enforces [backend.BlockSpec.Quorum] and, in a block without
// one, has strangers' results checked. Its settings:
//
//	replicas    the most results to gather for one task (4 × quorum + 4)
//	trust       confirmed results after which a box's word is enough, 0 for never
//	            (never under a quorum, and otherwise 10)
//	spot-check  the share of a trusted box's results that are still checked (0.1)
const Name = "quorum"

func init() { backend.Register(Name, newVerifier) }

type verifier struct {
	job           backend.Job
	replicas      int
	trust         int
	strangerTrust int // for blocks without a quorum
	spotCheck     float64

	confirmed map[box.ID]int          // results that others bore out; outvoted once it has lost a vote
	caught    map[backend.Lender]bool // strangers that have lost a vote, with any box
	present   map[box.ID]backend.Crew
	ignored   map[backend.Crew]int
}

const outvoted = -1

func newVerifier(job backend.Job, settings backend.Settings) (backend.Plugin, error) {
	v := &verifier{
		job: job, spotCheck: 0.1, strangerTrust: 10, caught: map[backend.Lender]bool{},
		confirmed: map[box.ID]int{}, present: map[box.ID]backend.Crew{}, ignored: map[backend.Crew]int{},
	}
	err := settings.Read(backend.Count("replicas", &v.replicas), backend.Count("trust", &v.trust), backend.Number("spot-check", &v.spotCheck))
	if err != nil {
		return backend.Plugin{}, err
	}
	if _, set := settings["trust"]; set {
		v.strangerTrust = v.trust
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
	quorum := t.Block().Spec().Quorum
	if quorum <= 1 {
		return v.judgeAlone(t)
	}
	votes := count(t.Attempts())
	if len(votes.voters) == 0 {
		if leases := t.Leases(); len(leases) == 1 && v.trusted(leases[0], v.trust) {
			return backend.Verdict{Need: 1}
		}
		return backend.Verdict{Need: quorum}
	}
	if v.goesUnchecked(t, votes, v.trust) {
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

// judgeAlone decides on a task without a quorum. The word of the station, and of the
// operator's and the owner's boxes, is enough. A stranger's needs a second.
func (v *verifier) judgeAlone(t backend.Task) backend.Verdict {
	runs := t.Attempts()
	if len(runs) == 0 {
		return backend.Verdict{Need: 1}
	}
	newest := runs[len(runs)-1]
	if !v.isStranger(newest) {
		return backend.Verdict{}
	}
	if votes := count(runs); votes.results[newest.Result] > 1 || v.goesUnchecked(t, votes, v.strangerTrust) {
		return backend.Verdict{}
	}
	return backend.Verdict{Need: 1, Station: true}
}

func (v *verifier) isStranger(run backend.Attempt) bool {
	return run.Lender.StrangerTo(v.job.Spec().Owner)
}

// goesUnchecked reports whether the task's only result is a trusted box's, and escapes the spot
// check. That is drawn only now, so that a box cannot tell which of its results are checked.
func (v *verifier) goesUnchecked(t backend.Task, votes tally, trust int) bool {
	runs := t.Attempts()
	return len(votes.voters) == 1 && len(t.Leases()) == 0 && v.trusted(runs[len(runs)-1], trust) && v.job.Rand().Float64() >= v.spotCheck
}

func (v *verifier) trusted(run backend.Attempt, trust int) bool {
	return trust > 0 && v.confirmed[run.Box] >= trust && !v.caught[run.Lender]
}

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
		v.rate(e.Task.Attempts(), e.Attempt.Result)
	}
}

// rate follows the accepted result of a task, if there was another to compare it with.
func (v *verifier) rate(runs []backend.Attempt, accepted box.Digest) {
	if len(runs) < 2 || len(count(runs).voters) < 2 {
		return
	}
	confirmed := count(runs).results[accepted] > 1
	for _, run := range runs {
		switch {
		case run.Outcome.Failed():
		case run.Result != accepted:
			v.confirmed[run.Box] = outvoted
			v.caught[run.Lender] = v.isStranger(run)
		case confirmed && v.confirmed[run.Box] != outvoted:
			v.confirmed[run.Box]++
		}
	}
}
