package centre

import (
	"slices"
	"time"

	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// Planning walks each census, so it waits longer the larger those are.
	minPlanGap    = 250 * time.Millisecond
	planGapPerBox = 500 * time.Nanosecond
	// The next bound may be lower, so a large wakeup stays on air for a few repetitions.
	// A box that missed it would count as selected until its next routine heartbeat.
	largeWakeupGap = 2 * time.Second

	// A plan starts over if a cell takes longer than this to answer.
	stepTimeout = 2 * time.Second

	// maxDirectResets is the largest excess that is trimmed box by box.
	maxDirectResets = 1000
)

// plan brings the bounds up to date, one instance after another and one step at a time.
// Trimming comes first: the boxes that it frees will hear the other wakeups.
type plan struct {
	started time.Time
	waited  time.Duration // for the answers to this step
	pending []*instance
	waking  bool // the trimming is over
	freed   bool // boxes will leave by the next control file
	rounds  int  // of the search for the present bound
	gap     time.Duration
}

func (c *Centre) planBounds(gap time.Duration) {
	c.sum()
	settled, freed := c.totals.Settled, false
	for _, in := range c.instances {
		switch {
		case in.size == 0:
			freed = freed || in.order.Keep != 0
			c.setBounds(in, wire.Rank{}, 0)
		case !settled || in.members() >= in.size:
			c.setBounds(in, wire.Rank{}, in.order.Keep)
		}
	}
	c.direct()
	c.sum()
	if p := c.plan; p != nil {
		if p.waited += gap; p.waited < stepTimeout && !freed && (settled || !p.waking) {
			return
		}
		c.plan, c.step, c.needsPlan = nil, census.Step{}, true
	}
	tooLarge := slices.DeleteFunc(slices.Clone(c.instances), func(in *instance) bool { return in.members() <= in.size || in.size == 0 })
	c.needsPlan = c.needsPlan || !settled || len(tooLarge) > 0
	allHeard := !slices.ContainsFunc(c.cells, func(cl *cell) bool { return cl.active() && !cl.heard() })
	if c.needsPlan && allHeard && (freed || !c.now.Before(c.nextPlan)) {
		c.plan = &plan{started: c.now, pending: tooLarge, freed: freed}
		c.startNext()
		c.advancePlan()
	}
}

// startNext starts the search for the next bound, or ends the plan.
func (c *Centre) startNext() {
	p := c.plan
	c.sum()
	if len(p.pending) == 0 && !p.waking && c.totals.Settled && c.totals.CaughtUp && !c.olderWouldTakeSelected() {
		p.waking, c.needsPlan = true, false
		p.pending = slices.DeleteFunc(slices.Clone(c.instances), func(in *instance) bool { return in.members() >= in.size })
		p.gap = minPlanGap
		for _, cl := range c.cells {
			p.gap = max(p.gap, time.Duration(cl.report.Audience)*planGapPerBox)
		}
	}
	if len(p.pending) == 0 {
		if p.waking {
			c.nextPlan = c.now.Add(p.gap)
		}
		c.plan, c.step = nil, census.Step{}
		return
	}
	kind := census.RankMembers
	if p.waking {
		kind = census.RankEligible
	}
	p.rounds = 0
	c.ask(census.Step{Kind: kind, High: wire.AnyRank})
}

// olderWouldTakeSelected reports whether an older instance's wakeup could take boxes
// that a younger one has just selected. A box that hears both at once joins the older.
func (c *Centre) olderWouldTakeSelected() bool {
	olderIsShort := false
	for _, in := range c.instances {
		if olderIsShort && in.Selected > 0 && c.now.Sub(in.lastSelection) < minPlanGap {
			return true
		}
		olderIsShort = olderIsShort || in.members() < in.size
	}
	return false
}

// ask gives every cell a step about the plan's first instance.
func (c *Centre) ask(step census.Step) {
	cells := 0
	for _, cl := range c.cells {
		cl.answer = nil
		if len(cl.serves) > 0 {
			cells++
		}
	}
	c.version++
	step.ID, step.Instance, step.Limit = c.version, c.plan.pending[0].order.Instance, sampleLimit(cells)
	c.step, c.plan.waited = step, 0
	c.direct()
}

// advancePlan takes steps for as long as all cells have answered.
func (c *Centre) advancePlan() {
	for c.plan != nil {
		var answers []*census.Answer
		for _, cl := range c.cells {
			if cl.active() && cl.answer == nil {
				return
			} else if cl.active() {
				answers = append(answers, cl.answer)
			}
		}
		if done := c.takeAnswers(c.plan.pending[0], answers); done {
			c.plan.pending = c.plan.pending[1:]
			c.startNext()
		}
	}
}

// takeAnswers asks the next step about an instance, unless that is done.
func (c *Centre) takeAnswers(in *instance, answers []*census.Answer) (done bool) {
	var sum census.Answer
	for _, answer := range answers {
		sum.Taken, sum.Selected = sum.Taken+answer.Taken, sum.Selected+answer.Selected
	}
	if sum.Selected > 0 {
		in.lastSelection, c.controlChanged = c.now, true // a box that has just reported waits for a new control file
	}
	if sum.Selected > max(census.FewBoxes, in.size/100) {
		c.plan.gap = max(c.plan.gap, largeWakeupGap)
	}
	step, count := c.step, in.size
	if step.Kind == census.RankEligible {
		count = max(in.size-sum.Taken, 0)
	} else if step.Kind != census.RankMembers {
		return true
	}
	c.plan.rounds++
	low, high, found := narrow(step.Low, step.High, count, answers, c.plan.rounds >= maxRounds)
	switch {
	case in.size == 0:
		return true
	case !found:
		c.ask(census.Step{Kind: step.Kind, Low: low, High: high})
	case step.Kind == census.RankEligible:
		c.setBounds(in, low, wire.Everyone)
		c.ask(census.Step{Kind: census.Select, Serial: c.upcomingSerial()})
	default:
		c.trim(in, low.Ticket)
	}
	return false
}

// trim dismisses the members with the highest tickets.
func (c *Centre) trim(in *instance, keep wire.Ticket) {
	c.sum()
	if in.members()-in.size <= maxDirectResets {
		c.ask(census.Step{Kind: census.Dismiss, Low: wire.Rank{Ticket: keep}})
		return
	}
	c.plan.freed = true
	c.setBounds(in, wire.Rank{}, keep)
	c.ask(census.Step{Kind: census.Confirm})
}

// withdrawUnplanned is for a control file that cannot wait for the plan. If it frees boxes,
// they must not answer wakeups that were worked out without them.
func (c *Centre) withdrawUnplanned() {
	p := c.plan
	for _, in := range c.instances {
		selecting := c.step.Kind == census.Select && in == p.pending[0]
		if p.freed && !selecting && (!p.waking || slices.Contains(p.pending, in)) {
			c.setBounds(in, wire.Rank{}, in.order.Keep)
		}
	}
}
