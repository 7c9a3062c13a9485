package serendipity

import (
	"slices"
	"sort"
	"time"

	"github.com/oddci/oddci/internal/minheap"
)

// Hop is one transfer of a route.
type Hop struct {
	From, To   int
	Start, End time.Duration
}

// Router finds the earliest arrival over a contact plan, by Dijkstra's
// algorithm. A message moves whole, waits at nodes between contacts, and avoids
// the radio time that [WaterFilling] has reserved with this router. A router
// is not safe for concurrent use.
type Router struct {
	plan   *ContactPlan
	radios []calendar
	best   []Hop // during a search, the earliest way into each node
	open   minheap.Heap[time.Duration, int]
}

// NewRouter returns a router without reservations.
func NewRouter(plan *ContactPlan) *Router {
	return &Router{plan: plan, radios: make([]calendar, plan.Nodes()), best: make([]Hop, plan.Nodes())}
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
			before := min(r.best[next.node].End, r.best[to].End) - length
			if start := r.departure(node, next, at, before, length); start < before {
				r.best[next.node] = Hop{node, next.node, start, start + length}
				r.open.Push(start+length, next.node)
			}
		}
	}
	return r.best[to].End
}

// Route is [Router.Arrival] with the hops that lead there.
func (r *Router) Route(from, to int, ready time.Duration, bytes int64) (hops []Hop, arrival time.Duration) {
	if arrival = r.Arrival(from, to, ready, bytes); arrival == Never {
		return nil, Never
	}
	for node := to; node != from; node = r.best[node].From {
		hops = append(hops, r.best[node])
	}
	slices.Reverse(hops)
	return hops, arrival
}

// departure returns the first time from ready at which a transfer fits in a
// contact and both radios are free. It does not look past before.
func (r *Router) departure(node int, next neighbour, ready, before, length time.Duration) time.Duration {
	if ready >= before {
		return Never
	}
	contacts := next.contacts
	for _, contact := range contacts[sort.Search(len(contacts), func(i int) bool { return contacts[i].End > ready }):] {
		if contact.Start >= before {
			break
		}
		for start := max(ready, contact.Start); start <= contact.End-length; {
			free := r.radios[next.node].fit(r.radios[node].fit(start, length), length)
			if free == start {
				return start
			}
			start = free
		}
	}
	return Never
}

func (r *Router) reserve(hops []Hop) {
	for _, hop := range hops {
		r.radios[hop.From].reserve(hop.Start, hop.End)
		r.radios[hop.To].reserve(hop.Start, hop.End)
	}
}
