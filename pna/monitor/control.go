package monitor

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/internal/wire"
)

// ErrReplayed marks a control file that is older than one already heard.
var ErrReplayed = errors.New("the control file is older than one already heard")

// HearControl takes one repetition of the control file. It returns the file's
// content when that is new, and an error when the file is refused.
func (g *Group) HearControl(now time.Time, file []byte) (*wire.Control, error) {
	if bytes.Equal(file, g.file) {
		return nil, nil
	}
	g.file = append(g.file[:0], file...)
	control, err := wire.VerifyControl(file, g.config.Trust)
	switch {
	case err != nil:
		return nil, err
	case control.Serial < g.config.Serial:
		return nil, fmt.Errorf("%w: serial %d, after %d", ErrReplayed, control.Serial, g.config.Serial)
	case g.control != nil && control.Serial == g.control.Serial:
		return nil, nil
	}
	g.now = now
	first := g.control == nil
	if !first {
		if control.Census != g.control.Census && !g.config.Expected {
			g.Reannounce(now)
		}
		g.changePace(g.control.Pace, control.Pace)
	}
	held := *control // expiry edits the list of orders
	held.Orders = slices.Clone(control.Orders)
	g.control, g.controlAt, g.config.Serial = &held, now, control.Serial
	for i := range g.monitors {
		if m := &g.monitors[i]; m.standing == announced {
			m.standing = counted
		} else if first && m.standing == waiting {
			g.awaitTurn(i)
		}
		g.decide(i)
	}
	g.dropUnlisted()
	return control, nil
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
