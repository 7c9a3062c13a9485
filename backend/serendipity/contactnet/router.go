package contactnet

import (
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/oddci/oddci/internal/minheap"
)

// Hop is one transfer of a route, or a piece of one that shares the radios with others.
type Hop struct {
	From, To   int
	Start, End time.Duration
	Partial    bool // the next hop goes on with the same transfer
}

// Router finds the earliest arrival over a contact plan, by Dijkstra's
// algorithm. A message makes each hop within one contact, waits at nodes between contacts, and avoids
// the radio time that [WaterFilling] has reserved with this router. A router
// is not safe for concurrent use.
type Router struct {
	plan   *ContactPlan
	radios []Calendar
	full   map[way]Calendar // times at which no transfer can start; nil until something is reserved
	best   []Hop            // during a search, the earliest way into each node
	open   minheap.Queue[time.Duration, int]
}

type way struct {
	from, to int
	length   time.Duration
}

// NewRouter returns a router without reservations.
func NewRouter(plan *ContactPlan) *Router {
	return &Router{plan: plan, radios: make([]Calendar, plan.Nodes()), best: make([]Hop, plan.Nodes())}
}

// Arrival returns when a message that is ready at one node can be at another,
// or [Never].
func (r *Router) Arrival(from, to int, ready time.Duration, bytes int64) time.Duration {
	length := r.plan.AirTime(bytes)
	for node := range r.best {
		r.best[node].End = Never
	}
	r.best[from].End = ready
	r.open.Clear()
	r.open.Push(ready, from)
	for r.open.Len() > 0 && r.open.Least() < r.best[to].End-length {
		at, node := r.open.Pop()
		if at > r.best[node].End {
			continue
		}
		for _, next := range r.plan.neighbours[node] {
			before := min(r.best[next.node].End, r.best[to].End)
			if at >= before-length {
				continue
			}
			if hop := r.transfer(node, next, at, before, length); hop.End < before {
				r.best[next.node] = hop
				r.open.Push(hop.End, next.node)
			}
		}
	}
	return r.best[to].End
}

// Route is [Router.Arrival] with the hops that lead there.
func (r *Router) Route(from, to int, ready time.Duration, bytes int64) (hops []Hop, arrival time.Duration) {
	arrival = r.Arrival(from, to, ready, bytes)
	if arrival == Never {
		return nil, Never
	}
	for node := to; node != from; node = r.best[node].From {
		hops = append(slices.Collect(r.pieces(r.best[node], r.plan.AirTime(bytes))), hops...)
	}
	return hops, arrival
}

// transfer returns the first transfer from ready that fits in one contact. It
// gives up on those that cannot end before a time.
func (r *Router) transfer(node int, next neighbour, ready, before, length time.Duration) Hop {
	for contacts := endingAfter(next.contacts, ready); len(contacts) > 0; contacts = endingAfter(contacts[1:], ready) {
		start := max(ready, contacts[0].Start)
		if start >= before-length {
			break
		}
		hop := Hop{From: node, To: next.node, Start: start, End: start + length}
		if hop.End > contacts[0].End {
			continue
		}
		hop.End = r.end(hop, contacts[0].End)
		if hop.End <= contacts[0].End {
			return hop
		}
		// Without this note, each task would try all the contacts that those before it filled.
		key := way{node, next.node, length}
		full := r.full[key]
		full.Reserve(ready, contacts[0].End)
		r.full[key], ready = full, full.Fit(start, 1)
	}
	return Hop{End: Never}
}

func endingAfter(contacts []Contact, t time.Duration) []Contact {
	if len(contacts) == 0 || contacts[0].End > t {
		return contacts
	}
	return contacts[sort.Search(len(contacts), func(i int) bool { return contacts[i].End > t }):]
}

// end returns when a hop ends once it yields to the reservations, or some time
// past the limit.
func (r *Router) end(hop Hop, limit time.Duration) time.Duration {
	if r.full == nil {
		return hop.End
	}
	for piece := range r.pieces(hop, hop.End-hop.Start) {
		hop.End = piece.End
		if hop.End > limit {
			break
		}
	}
	return hop.End
}

// pieces lays a transfer into the times, from its start, at which both radios are free.
func (r *Router) pieces(hop Hop, length time.Duration) iter.Seq[Hop] {
	return func(yield func(Hop) bool) {
		sender, receiver := r.radios[hop.From], r.radios[hop.To]
		for start, left := hop.Start, length; left > 0; {
			if free := receiver.Fit(sender.Fit(start, 1), 1); free > start {
				start = free
				continue
			}
			end := min(start+left, sender.FreeUntil(start), receiver.FreeUntil(start))
			left -= end - start
			if !yield(Hop{hop.From, hop.To, start, end, left > 0}) {
				return
			}
			start = end
		}
	}
}

func (r *Router) reserve(hops []Hop) {
	if r.full == nil {
		r.full = map[way]Calendar{}
	}
	for _, hop := range hops {
		r.radios[hop.From].Reserve(hop.Start, hop.End)
		r.radios[hop.To].Reserve(hop.Start, hop.End)
	}
}
