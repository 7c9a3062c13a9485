package contactnet

import (
	"iter"
	"time"

	"github.com/oddci/oddci/internal/minheap"
)

// Work is what an allocator knows of a task.
type Work struct {
	Initiator     int   // the node that has its input and wants its result
	Input, Result int64 // bytes
	Time          time.Duration
}

// Placement is where and when a task is expected to run.
type Placement struct {
	Node      int
	Out, Home []Hop // the routes of the task and its result; empty on the initiator itself
	Start     time.Duration
	Complete  time.Duration // when the result is back, or Never
}

// Forecast is what water-filling needs of a network.
type Forecast interface {
	// Offer tells how one more task would fare on a node. Reservations never
	// make it complete sooner.
	Offer(node int) Placement
	Reserve(Placement)
}

// Fill is the paper's Algorithm 1: it yields, task after task, the placement
// whose result is back first, and reserves it.
func Fill(nodes int, network Forecast) iter.Seq[Placement] {
	return func(yield func(Placement) bool) {
		// A reservation on one node can delay the routes to others, so a key is
		// only a lower bound, and an offer is renewed when it comes up.
		var levels minheap.Queue[time.Duration, int]
		for node := range nodes {
			levels.Push(0, node)
		}
		for levels.Len() > 0 {
			_, node := levels.Pop()
			offer := network.Offer(node)
			if offer.Complete == Never {
				continue
			}
			if levels.Len() == 0 || offer.Complete <= levels.Least() {
				network.Reserve(offer)
				if !yield(offer) {
					return
				}
			}
			levels.Push(offer.Complete, node)
		}
	}
}

// WaterFilling allocates tasks in a network whose contacts are known ahead and
// whose nodes share a control channel. It holds what that channel carries: the
// processor time that all initiators have reserved.
type WaterFilling struct {
	processors []Calendar
}

// NewWaterFilling returns the allocator of a network in which nothing is reserved.
func NewWaterFilling(nodes int) *WaterFilling { return &WaterFilling{make([]Calendar, nodes)} }

// Place yields a placement for each further task of a kind, for as long as the
// caller asks. It reserves radio time in the initiator's own router, because
// the control channel is too narrow to share that.
func (w *WaterFilling) Place(router *Router, now time.Duration, work Work) iter.Seq[Placement] {
	return Fill(len(w.processors), contactForecast{w.processors, router, now, work})
}

type contactForecast struct {
	processors []Calendar
	router     *Router
	now        time.Duration
	work       Work
}

func (f contactForecast) Offer(node int) Placement {
	out, arrival := f.router.Route(f.work.Initiator, node, f.now, f.work.Input)
	if arrival == Never {
		return Placement{Complete: Never}
	}
	start := f.processors[node].Fit(arrival, f.work.Time)
	home, complete := f.router.Route(node, f.work.Initiator, start+f.work.Time, f.work.Result)
	return Placement{node, out, home, start, complete}
}

func (f contactForecast) Reserve(p Placement) {
	f.router.reserve(p.Out)
	f.router.reserve(p.Home) // however small, a result could push a task out of a full contact
	f.processors[p.Node].Reserve(p.Start, p.Start+f.work.Time)
}
