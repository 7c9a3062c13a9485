package dtn

import (
	"slices"
	"time"

	"github.com/oddci/oddci/backend/serendipity/contactnet"
)

// node is a device with one processor and one radio.
type node struct {
	id    int
	jobs  []*job // that it initiated
	queue []slot

	computing bool
	free      time.Duration // when the running task ends

	onAir bool
	links []*link
	cargo map[int][]*parcel // parcels on a route, by next node, in order of departure
}

// slot is a place in a node's queue. It belongs to a job, whose tasks trade
// slots by priority, so priorities never take time from another job.
type slot struct {
	booking
	parcel *parcel
}

// booking is when a task is due to start: at the time that WaterFilling has
// reserved, along with a route for the result, or else on arrival.
type booking struct {
	due  time.Duration
	home []contactnet.Hop
}

// parcel is a copy of a task, or its result, somewhere in the network.
type parcel struct {
	task   *task
	holder *node // in whose queue it waits, if any

	destination int
	hops        []contactnet.Hop // what is left of its route
	booking     booking          // at its destination

	isResult bool
	worker   int
	finished time.Duration
}

func (p *parcel) bytes() int64 {
	if p.isResult {
		return p.task.block.job.work.Result
	}
	return p.task.block.job.work.Input
}

func (d *node) enqueue(p *parcel, b booking) {
	p.holder = d
	at := len(d.queue)
	for at > 0 && d.queue[at-1].due > b.due {
		at--
	}
	d.queue = slices.Insert(d.queue, at, slot{b, p})
	d.overtake(at, -1)
	d.overtake(at, +1)
}

// overtake moves the task in a slot past those of its job that are in the wrong
// order with it, towards the head (-1) or the tail (+1).
func (d *node) overtake(at, direction int) {
	mover := d.queue[at].parcel.task.block
	for i := at + direction; i >= 0 && i < len(d.queue); i += direction {
		other := d.queue[i].parcel.task.block
		if other.job != mover.job {
			continue
		}
		if (other.priority()-mover.priority())*float64(direction) <= 0 {
			return
		}
		d.queue[at].parcel, d.queue[i].parcel = d.queue[i].parcel, d.queue[at].parcel
		at = i
	}
}

func (d *node) dequeue(p *parcel) {
	p.holder = nil
	if at := slices.IndexFunc(d.queue, func(s slot) bool { return s.parcel == p }); at == 0 {
		d.queue = d.queue[1:]
	} else {
		d.queue = slices.Delete(d.queue, at, at+1)
	}
}

func (d *node) waitingWork(yield func(int, contactnet.Work) bool) {
	for i, s := range d.queue {
		if !yield(i, s.parcel.task.block.job.work) {
			return
		}
	}
}

// work starts a node's next task, unless it is running one.
func (n *network) work(d *node) {
	if d.computing {
		return
	}
	next := n.nextTask(d)
	if next.parcel == nil {
		return
	}
	d.computing, d.free = true, n.now+n.scenario.TaskTime
	n.timeline.add(d.id, Execution, n.now, d.free)
	n.events.Push(d.free, func() {
		d.computing = false
		t := next.parcel.task
		n.receive(d, &parcel{task: t, destination: t.block.job.initiator.id, hops: next.home, isResult: true, worker: d.id, finished: n.now})
		n.work(d)
		n.transmit(d)
	})
}

func (n *network) nextTask(d *node) slot {
	for len(d.queue) > 0 {
		head := d.queue[0]
		d.dequeue(head.parcel)
		// Only its initiator can know that a task is no longer needed.
		if t := head.parcel.task; !t.done || t.block.job.initiator != d {
			return head
		}
	}
	return slot{parcel: n.replica(d)}
}
