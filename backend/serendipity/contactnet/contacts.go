// Package contactnet holds the allocators of the Serendipity paper, for nodes that meet
// only now and then. Water-filling also runs on a station; [PCoD], [UpCoD] and [Encounter]
// pass tasks from node to node, so they do not. Nothing here reads a clock.
//
// It is not a stable API, and may change in any release.
package contactnet

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Never is the time of what will not happen. Other times in a contact network
// count from an origin of the caller's choice.
const Never = time.Duration(math.MaxInt64)

// Contact is a time during which two nodes, numbered from 0, hear each other.
type Contact struct {
	A, B       int
	Start, End time.Duration
}

// ContactPlan is all the contacts of a network. It never changes, so it is safe
// for concurrent use.
type ContactPlan struct {
	contacts   []Contact // by start
	neighbours [][]neighbour
	bandwidth  float64
}

type neighbour struct {
	node     int
	contacts []Contact // by start, none touching the next
}

// NewContactPlan makes the plan of a network whose radios carry bandwidth
// bit/s. It joins a pair's contacts where they touch or overlap, and drops
// those of no length.
func NewContactPlan(nodes int, contacts []Contact, bandwidth float64) *ContactPlan {
	sorted := make([]Contact, 0, len(contacts))
	for _, c := range contacts {
		if c.A != c.B && c.Start < c.End {
			sorted = append(sorted, Contact{min(c.A, c.B), max(c.A, c.B), c.Start, c.End})
		}
	}
	slices.SortFunc(sorted, func(x, y Contact) int { return cmp.Or(x.A-y.A, x.B-y.B, cmp.Compare(x.Start, y.Start)) })

	plan := &ContactPlan{neighbours: make([][]neighbour, nodes), bandwidth: bandwidth}
	for len(sorted) > 0 {
		pair := sorted[:1]
		a, b := pair[0].A, pair[0].B
		for sorted = sorted[1:]; len(sorted) > 0 && sorted[0].A == a && sorted[0].B == b; sorted = sorted[1:] {
			if last := &pair[len(pair)-1]; sorted[0].Start <= last.End {
				last.End = max(last.End, sorted[0].End)
			} else {
				pair = append(pair, sorted[0])
			}
		}
		plan.neighbours[a] = append(plan.neighbours[a], neighbour{b, pair})
		plan.neighbours[b] = append(plan.neighbours[b], neighbour{a, pair})
		plan.contacts = append(plan.contacts, pair...)
	}
	slices.SortFunc(plan.contacts, func(x, y Contact) int { return cmp.Or(cmp.Compare(x.Start, y.Start), x.A-y.A, x.B-y.B) })
	return plan
}

// Nodes returns the size of the network.
func (p *ContactPlan) Nodes() int { return len(p.neighbours) }

// Contacts returns the joined contacts by their start. Do not change them.
func (p *ContactPlan) Contacts() []Contact { return p.contacts }

// AirTime returns how long a transfer occupies the radios at both its ends.
func (p *ContactPlan) AirTime(bytes int64) time.Duration {
	return time.Duration(math.Ceil(float64(bytes) * 8 * float64(time.Second) / p.bandwidth))
}
