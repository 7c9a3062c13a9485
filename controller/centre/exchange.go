package centre

import (
	"slices"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
)

// direct sends the newest directive to each cell that lacks it. The centre's own cell
// answers at once, so without others a whole plan takes one tick.
func (c *Centre) direct() {
	for _, cl := range c.cells {
		lacks := cl.report.Version < c.version && c.now.Sub(cl.sentAt) >= census.ReportEvery && cl.heard()
		if !cl.own && c.run == 0 || cl.Lost && !cl.heard() || cl.sent == c.version && !lacks {
			continue
		}
		cl.sent, cl.sentAt = c.version, c.now
		if d := c.directiveFor(cl); cl.own {
			c.Own.Follow(d)
			c.absorb(cl, c.Own.Report())
		} else {
			c.config.Send(cl.Shards, d)
		}
	}
}

// Refresh brings the sums up to date with the centre's own cell, as each tick does.
func (c *Centre) Refresh() {
	c.direct()
	c.absorb(c.cells[0], c.Own.Report())
	c.sum()
}

func (c *Centre) directiveFor(cl *cell) *census.Directive {
	d := &census.Directive{Version: c.version, Boot: cl.Boot, Shards: cl.serves, Census: cl.Census, Hold: cl.held, Serial: c.serial, Pace: c.pace}
	if !cl.own {
		d.Run = c.run
	}
	if !cl.active() {
		return d
	}
	for _, shards := range cl.serves {
		d.Expected += (c.config.Audience*shards.Len() + box.ShardCount - 1) / box.ShardCount
	}
	if len(c.instances) > 0 && c.config.Remote {
		d.Grace = census.ReconnectGrace
	}
	d.Step, d.Orders = c.step, make([]census.Order, len(c.instances))
	for i, in := range c.instances {
		order := census.Order{Order: in.order, BoundSerial: in.boundSerial, Watch: in.watchOf(cl)}
		order.Image.Pieces = nil
		order.Evicted = slices.DeleteFunc(slices.Clone(in.evicted), func(id box.ID) bool { return !cl.own && c.routes[id.Shard()] != cl })
		d.Orders[i] = order
	}
	return d
}

func (c *Centre) absorb(cl *cell, report *census.Report) {
	if cl.report.Boot == report.Boot {
		c.heartbeats += max(report.Heartbeats-cl.report.Heartbeats, 0)
	}
	c.needsPlan = c.needsPlan || report.Changes != cl.report.Changes
	cl.report, c.summed = *report, false
	if !cl.current() {
		return
	}
	cl.Pace = report.Pace
	if report.Answer != nil && report.Answer.Step == c.step.ID {
		cl.answer = report.Answer
	}
	for i := range report.Parts {
		if part := &report.Parts[i]; part.Watch != 0 && report.Version != 0 {
			c.followMembers(cl, part)
			part.Members = nil
		}
	}
}
