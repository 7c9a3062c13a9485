package dtn

import (
	"iter"
	"slices"
	"time"
)

// transmit starts the next transfer to or from a node. A radio takes part in
// one transfer at a time, so all of a node's links share its bandwidth. Parcels
// on a route go first, by planned departure; then links take turns.
func (n *network) transmit(d *node) {
	if d.onAir {
		return
	}
	if l := n.nextDeparture(d); l != nil {
		cargo := l.from.cargo[l.to.id]
		l.from.cargo[l.to.id] = cargo[1:]
		p, hop := cargo[0], cargo[0].hops[0]
		n.send(l, hop.End-hop.Start, func() {
			p.hops = p.hops[1:]
			if hop.Partial {
				n.receive(l.from, p)
			} else {
				n.receive(l.to, p)
			}
		}, func() { n.reroute(l.from, p) })
		return
	}
	for l := range n.usableLinks(d) {
		if p := n.nextOffered(l); p != nil {
			l.from.dequeue(p)
			n.send(l, n.plan.AirTime(p.bytes()), func() { n.accept(l.to, p, booking{due: n.now}) }, func() {
				l.from.enqueue(p, booking{due: n.now})
				n.work(l.from)
			})
			return
		}
	}
}

// usableLinks yields both directions of a node's contacts with silent peers.
func (n *network) usableLinks(d *node) iter.Seq[*link] {
	return func(yield func(*link) bool) {
		for _, l := range d.links {
			if !l.to.onAir && n.now < l.end && (!yield(l) || !yield(l.back)) {
				return
			}
		}
	}
}

// nextDeparture returns the link whose routed parcel has been due for longest.
// A parcel waits for its time, because radio time before it may be reserved.
func (n *network) nextDeparture(d *node) (first *link) {
	earliest := n.now + 1
	for l := range n.usableLinks(d) {
		cargo := l.from.cargo[l.to.id]
		if len(cargo) == 0 {
			continue
		}
		switch departure := cargo[0].hops[0].Start; {
		case departure < earliest:
			first, earliest = l, departure
		case departure > n.now && departure < l.end && departure != l.alarm:
			l.alarm = departure
			n.events.Push(departure, func() { n.transmit(d) })
		}
	}
	return first
}

// send occupies both radios for a transfer, or until the contact cuts it off.
// The time and bytes of a cut transfer are spent all the same.
func (n *network) send(l *link, airTime time.Duration, arrived, cut func()) {
	spent := min(airTime, l.end-n.now)
	l.from.onAir, l.to.onAir = true, true
	l.yieldTurn()
	l.back.yieldTurn()
	n.events.Push(n.now+spent, func() {
		n.traffic += spent.Seconds() * n.scenario.Bandwidth / 8
		if spent == airTime {
			arrived()
		} else {
			cut()
		}
		l.from.onAir, l.to.onAir = false, false
		n.transmit(l.from)
		n.transmit(l.to)
	})
}

func (l *link) yieldTurn() {
	links := l.from.links
	at := slices.Index(links, l)
	copy(links[at:], links[at+1:])
	links[len(links)-1] = l
}
