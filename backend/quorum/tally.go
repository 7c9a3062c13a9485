package quorum

import (
	"fmt"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// tally is the votes on one task: each box's first result. The scheduler lets a stranger
// return only one.
type tally struct {
	voters  []box.ID
	results map[box.Digest]int
	most    int // votes for the leading result
}

func count(runs []backend.Attempt) tally {
	t := tally{results: map[box.Digest]int{}}
	for _, run := range runs {
		if !run.Outcome.Failed() && !slices.Contains(t.voters, run.Box) {
			t.voters = append(t.voters, run.Box)
			t.results[run.Result]++
			t.most = max(t.most, t.results[run.Result])
		}
	}
	return t
}

func (t tally) failure(quorum int, circumstance string) backend.Verdict {
	return backend.Verdict{Failure: fmt.Sprintf(
		"no quorum of %d: %d boxes gave %d different results%s. Either the program is non-deterministic "+
			"(its output depends on a clock, on randomness or on the order of threads), or too many of the job's boxes are faulty",
		quorum, len(t.voters), len(t.results), circumstance)}
}
