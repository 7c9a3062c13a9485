package dtn

import (
	"slices"
	"time"

	"github.com/oddci/oddci/backend/serendipity/contactnet"
)

// link is one direction of a contact.
type link struct {
	from, to *node
	back     *link
	end      time.Duration
	alarm    time.Duration // the departure for which an event is set

	offered   []*parcel // tasks that the allocator wants moved in this round
	meetAgain bool      // the two nodes owe each other a summary
}

func (n *network) connect(contact contactnet.Contact) {
	a, b := n.nodes[contact.A], n.nodes[contact.B]
	out := &link{from: a, to: b, end: contact.End, meetAgain: true}
	out.back = &link{from: b, to: a, end: contact.End, meetAgain: true, back: out}
	a.links, b.links = append(a.links, out), append(b.links, out.back)
	n.events.Push(contact.End, func() {
		n.disconnect(out)
		n.disconnect(out.back)
	})
	n.transmit(a)
}

// disconnect ends a link, and finds new routes for the parcels that missed it.
func (n *network) disconnect(l *link) {
	d := l.from
	d.links = slices.DeleteFunc(d.links, func(other *link) bool { return other == l })
	for cargo := d.cargo[l.to.id]; len(cargo) > 0 && cargo[0].hops[0].Start < n.now; cargo = d.cargo[l.to.id] {
		d.cargo[l.to.id] = cargo[1:]
		n.reroute(d, cargo[0])
	}
	n.transmit(d)
}

// receive handles a routed parcel that is now at a node.
func (n *network) receive(d *node, p *parcel) {
	switch {
	case p.destination == d.id && p.isResult:
		n.collect(p)
	case p.destination == d.id:
		n.accept(d, p, p.booking)
	case len(p.hops) == 0 || p.hops[0].Start < n.now && !d.hears(p.hops[0].To):
		n.reroute(d, p)
	default:
		n.stow(d, p)
	}
}

// accept queues a task that has come from another node.
func (n *network) accept(d *node, p *parcel, b booking) {
	n.timeline.add(d.id, Dissemination, p.task.block.started, n.now)
	d.enqueue(p, b)
	n.work(d)
}

func (d *node) hears(peer int) bool {
	return slices.ContainsFunc(d.links, func(l *link) bool { return l.to.id == peer })
}

// reroute sends a parcel by the earliest route. Without one, it is lost.
func (n *network) reroute(d *node, p *parcel) {
	p.hops, _ = n.router.Route(d.id, p.destination, n.now, p.bytes())
	if len(p.hops) > 0 {
		n.stow(d, p)
	}
}

// stow keeps a parcel for the next hop of its route.
func (n *network) stow(d *node, p *parcel) {
	hop := p.hops[0]
	cargo := d.cargo[hop.To]
	at := len(cargo)
	for at > 0 && cargo[at-1].hops[0].Start > hop.Start {
		at--
	}
	d.cargo[hop.To] = slices.Insert(cargo, at, p)
}

// meet asks the allocator which tasks should cross a link.
func (n *network) meet(l *link) {
	peerFree := max(l.to.free, n.now) + time.Duration(len(l.to.queue))*n.scenario.TaskTime
	meeting := contactnet.Meeting{
		Now: n.now, Node: l.from.id, Peer: l.to.id,
		Tasks: l.from.waitingWork, NodeFree: max(l.from.free, n.now), PeerFree: peerFree,
	}
	// To choose more than the contact can carry would only cost time here.
	capacity := int64((l.end-n.now)/n.plan.AirTime(n.scenario.TaskBytes)) + 1
	for index := range n.exchange(meeting) {
		l.offered = append(l.offered, l.from.queue[index].parcel)
		if int64(len(l.offered)) == capacity {
			break
		}
	}
}

// nextOffered returns the next task of the link's round. When a round is over,
// both nodes decide anew.
func (n *network) nextOffered(l *link) *parcel {
	for {
		if len(l.offered) == 0 && l.meetAgain && n.exchange != nil {
			l.meetAgain = false
			n.meet(l)
		}
		if len(l.offered) == 0 {
			return nil
		}
		p := l.offered[0]
		l.offered = l.offered[1:]
		if len(l.offered) == 0 {
			l.meetAgain, l.back.meetAgain = true, true
		}
		if p.holder == l.from { // it may have started, or left by another link
			return p
		}
	}
}
