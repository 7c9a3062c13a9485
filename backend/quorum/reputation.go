package quorum

import (
	"errors"
	"fmt"
	"math"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// ReputationName is the plugin that keeps a job's UseList and IgnoreList. A box that
// is outvoted or keeps failing gets one lease at a time, and is then ignored. Only
// a task that another box got right counts against it, so a program that fails
// everywhere condemns no box. Its setting:
//
//	strikes  lost votes, or failures in a row, before a box may be ignored (3)
const ReputationName = "reputation"

func init() { backend.Register(ReputationName, newRater) }

const (
	// pardonAfter is the good results in a row that lift the limit on leases.
	pardonAfter = 10
	// badLuck is the chance below which a run of failures is put down to the box
	// and not to a program that fails now and then on all of them.
	badLuck = 1e-4
)

type rater struct {
	job     backend.Job
	strikes int
	boxes   map[box.ID]*record
	all     counts
}

// counts are runs of tasks that were accepted in the end.
type counts struct{ runs, outvoted, failed int }

type record struct {
	counts
	goodInARow, failedInARow int
	limited                  bool
}

func newRater(job backend.Job, settings backend.Settings) (backend.Plugin, error) {
	r := &rater{job: job, strikes: 3, boxes: map[box.ID]*record{}}
	if err := settings.Read(backend.Count("strikes", &r.strikes)); err != nil {
		return backend.Plugin{}, err
	}
	if r.strikes == 0 {
		return backend.Plugin{}, errors.New("setting strikes must be above 0")
	}
	return backend.Plugin{Observer: r}, nil
}

func (r *rater) Observe(e backend.Event) {
	if e.Kind != backend.TaskAccepted {
		return
	}
	for _, run := range e.Task.Attempts() {
		station := run.Box == box.ID{}
		if station || run.Box == e.Attempt.Box && run.Outcome.Failed() {
			continue
		}
		if r.boxes[run.Box] == nil {
			r.boxes[run.Box] = &record{}
		}
		r.boxes[run.Box].runs++
		r.all.runs++
		switch {
		case run.Outcome.Failed():
			r.failed(run.Box)
		case run.Result != e.Attempt.Result:
			r.outvoted(run.Box)
		default:
			r.succeeded(run.Box)
		}
	}
}

func (r *rater) succeeded(id box.ID) {
	b := r.boxes[id]
	b.goodInARow++
	b.failedInARow = 0
	switch {
	case b.limited && b.goodInARow == pardonAfter:
		b.limited = false
		r.job.SetStanding(id, backend.Standing{Reason: fmt.Sprintf("%d good results since its last fault", pardonAfter)})
	case b.runs == 1 && r.job.Standing(id) == backend.Standing{}:
		r.job.SetStanding(id, backend.Standing{Reason: "returns good results"})
	}
}

func (r *rater) outvoted(id box.ID) {
	b := r.boxes[id]
	b.outvoted++
	r.all.outvoted++
	// Where all boxes lose votes alike, the program is at fault.
	others := r.rateAmongOthers(b, r.all.outvoted-b.outvoted)
	standsOut := float64(b.outvoted) > 2*others*float64(b.runs)
	r.punish(id, b.outvoted >= r.strikes && standsOut, fmt.Sprintf("outvoted on %d of %d tasks", b.outvoted, b.runs))
}

func (r *rater) failed(id box.ID) {
	b := r.boxes[id]
	b.failed++
	b.failedInARow++
	b.goodInARow = 0
	r.all.failed++
	if b.failedInARow < min(2, r.strikes) {
		return
	}
	chance := math.Pow(r.rateAmongOthers(b, r.all.failed-b.failed), float64(b.failedInARow))
	r.punish(id, b.failedInARow >= r.strikes && chance < badLuck,
		fmt.Sprintf("failed %d tasks in a row that other boxes finished", b.failedInARow))
}

// rateAmongOthers is the share of other boxes' runs that had a fault. It is never
// 0, since a short clean history proves little.
func (r *rater) rateAmongOthers(b *record, faults int) float64 {
	return float64(faults+1) / float64(r.all.runs-b.runs+2)
}

func (r *rater) punish(id box.ID, ignore bool, reason string) {
	r.boxes[id].limited, r.boxes[id].goodInARow = true, 0
	if ignore {
		r.job.SetStanding(id, backend.Standing{Ignored: true, Reason: reason})
	} else {
		r.job.SetStanding(id, backend.Standing{MaxLeases: 1, Reason: reason})
	}
}
