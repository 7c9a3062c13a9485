package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// Lease is one that a box may have held on to through a restart.
type Lease struct {
	ID     wire.LeaseID
	Box    box.ID
	Leased time.Time
	Task   // the span of any other is the same, or lies apart
}

// recall finds the journal's leases whose tasks lack a result.
func (g *gathering) recall(ctx context.Context, s *Store) error {
	var leases []Lease
	for e, err := range s.wellFormed(ctx, g.Results) {
		if err != nil {
			return err
		}
		if e.Lease != 0 && g.lacks(e) {
			task, err := g.Task(e.First, e.Records)
			if err != nil {
				return err
			}
			leases = append(leases, Lease{e.Lease, e.Box, e.Leased, task})
		}
	}
	slices.SortFunc(leases, func(a, b Lease) int { return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.ID, b.ID)) })
	var last Lease
	for _, l := range leases {
		// Records that were cut anew can be in leases that overlap.
		if l.ID != last.ID && (l.Span == last.Span || l.First >= last.End()) {
			last, g.Leases, g.done = l, append(g.Leases, l), append(g.done, Interval{l.First, l.End()})
		}
	}
	g.done = merge(g.done)
	return nil
}
