package monitor

import (
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// HearControl takes one repetition of the control file. It returns the file's
// content when that is new, and an error when the file is refused.
func (g *Group) HearControl(now time.Time, file []byte) (*wire.Control, error) {
	control, err := g.verifier.Verify(file)
	if control == nil {
		return nil, err
	}
	g.now = now
	first := g.control == nil
	closed := g.closed
	g.followCells(control)
	if !first {
		g.changePace(g.control.Pace, control.Pace)
	}
	// Most files change only the pace, which leaves nothing to decide for a box that was counted before.
	sameOrders := !first && g.closed == closed && slices.EqualFunc(control.Orders, g.control.Orders, func(a, b wire.Order) bool {
		return a.Instance == b.Instance && a.Generation == b.Generation && a.Join == b.Join && a.Keep == b.Keep && a.Upcoming == b.Upcoming
	})
	held := *control // expiry edits the list of orders
	held.Orders = slices.Clone(control.Orders)
	g.control, g.controlAt = &held, now
	for i := range g.monitors {
		if m := &g.monitors[i]; m.censusState == announced {
			m.censusState = counted
		} else if first && m.censusState == waiting {
			g.scheduleFirstBeat(i)
		} else if sameOrders {
			continue
		}
		g.decide(i)
	}
	g.dropUnlisted()
	return control, nil
}

// followCells has boxes report again if their cell has started to count anew, or is another.
func (g *Group) followCells(control *wire.Control) {
	for i := 0; i < len(g.monitors); {
		shard := g.monitors[i].id.Shard()
		cell, closed := control.CellOf(shard)
		if g.control != nil {
			if last, _ := g.control.CellOf(shard); cell.Census != last.Census {
				g.Reannounce(g.now, box.Shards{First: shard, End: shard + 1})
			}
		}
		g.closed[shard], i = closed, g.firstOf(shard+1)
	}
}

// expireOrders ends instances whose lifetime has passed, even if the station has
// fallen silent. Box clocks are often wrong, so it counts from the time of hearing.
func (g *Group) expireOrders() {
	listed := len(g.control.Orders)
	g.control.Orders = slices.DeleteFunc(g.control.Orders, func(order wire.Order) bool {
		return order.Lifetime > 0 && g.now.Sub(g.controlAt) >= order.Lifetime
	})
	if len(g.control.Orders) < listed {
		g.decideAll()
		g.dropUnlisted()
	}
}
