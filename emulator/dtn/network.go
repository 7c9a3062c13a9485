package dtn

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/oddci/oddci/backend/serendipity/contactnet"
	"github.com/oddci/oddci/internal/minheap"
)

// network is the state of one run.
type network struct {
	scenario *Scenario
	stopped  func() bool // the caller no longer wants the result
	plan     *contactnet.ContactPlan
	random   *rand.Rand
	nodes    []*node

	router       *contactnet.Router       // for results, and for tasks that missed a contact
	waterFilling *contactnet.WaterFilling // nil under the other allocators
	exchange     contactnet.Exchange      // nil under WaterFilling

	now     time.Duration
	events  minheap.Queue[time.Duration, func()]
	pending int // jobs that are not complete

	speedups, seconds float64   // sums over the complete jobs
	traffic           float64   // bytes
	timeline          *Timeline // nil unless one is wanted
}

func newNetwork(s *Scenario, plan *contactnet.ContactPlan, random *rand.Rand) *network {
	n := &network{scenario: s, plan: plan, random: random, router: contactnet.NewRouter(plan)}
	for id := range plan.Nodes() {
		n.nodes = append(n.nodes, &node{id: id, cargo: map[int][]*parcel{}})
	}
	switch s.Allocator {
	case WaterFilling:
		n.waterFilling = contactnet.NewWaterFilling(plan.Nodes())
	case PCoD:
		n.exchange = contactnet.PCoD(n.router)
	case UpCoD:
		n.exchange = contactnet.UpCoD
	case Encounter:
		n.exchange = contactnet.Encounter
	}
	return n
}

// run lets time pass, from n.now, until every job is complete. That always
// happens, because an idle initiator runs its missing tasks itself.
func (n *network) run(ctx context.Context) error {
	n.stopped = func() bool { return ctx.Err() != nil }
	contacts := n.plan.Contacts()
	for n.pending > 0 && !n.stopped() {
		if len(contacts) > 0 && contacts[0].Start <= n.events.Least() {
			n.now = max(n.now, contacts[0].Start)
			if contacts[0].End > n.now {
				n.connect(contacts[0])
			}
			contacts = contacts[1:]
			continue
		}
		var event func()
		n.now, event = n.events.Pop()
		event()
	}
	return ctx.Err()
}
