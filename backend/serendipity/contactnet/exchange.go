package contactnet

import (
	"iter"
	"time"
)

// Meeting is what a node knows once it has the summary of a peer in range.
type Meeting struct {
	Now        time.Duration
	Node, Peer int
	// Tasks yields the node's waiting tasks, in the order in which it would run them.
	Tasks iter.Seq2[int, Work]
	// NodeFree is when the node's running task ends, and PeerFree when the
	// peer has run all that it holds. Neither is before Now.
	NodeFree, PeerFree time.Duration
}

// Exchange is an allocator that decides at each meeting. It yields the tasks to
// hand to the peer, in order, by their numbers in [Meeting.Tasks].
type Exchange func(Meeting) iter.Seq[int]

// PCoD returns the paper's Algorithm 3, for networks whose contacts are known
// ahead: a task moves if its result is then back at its initiator sooner.
func PCoD(router *Router) Exchange {
	return func(m Meeting) iter.Seq[int] {
		return disseminate(m, func(node int, finish time.Duration, work Work) time.Duration {
			return router.Arrival(node, work.Initiator, finish, work.Result)
		})
	}
}

// UpCoD is the paper's Algorithm 4, for networks whose contacts cannot be
// foreseen: a task moves if it then finishes sooner.
func UpCoD(m Meeting) iter.Seq[int] {
	return disseminate(m, func(_ int, finish time.Duration, _ Work) time.Duration { return finish })
}

// disseminate gives each task to the side on which it completes first.
func disseminate(m Meeting, complete func(node int, finish time.Duration, work Work) time.Duration) iter.Seq[int] {
	// A task changes the backlog of one side only, so the other side's answer
	// stands for the next task of the same kind.
	type side struct {
		node         int
		free, answer time.Duration
		asked        Work
	}
	completeOn := func(s *side, work Work) time.Duration {
		if work != s.asked {
			s.asked, s.answer = work, complete(s.node, s.free+work.Time, work)
		}
		return s.answer
	}
	return func(yield func(int) bool) {
		local, remote := side{node: m.Node, free: m.NodeFree}, side{node: m.Peer, free: m.PeerFree}
		for number, work := range m.Tasks {
			taker := &local
			if completeOn(&local, work) > completeOn(&remote, work) {
				taker = &remote
			}
			*taker = side{node: taker.node, free: taker.free + work.Time}
			if taker == &remote && !yield(number) {
				return
			}
		}
	}
}

// Encounter is the paper's baseline: an initiator hands one of its own tasks to
// a peer that is idle.
func Encounter(m Meeting) iter.Seq[int] {
	return func(yield func(int) bool) {
		if m.PeerFree > m.Now {
			return
		}
		for number, work := range m.Tasks {
			if work.Initiator == m.Node {
				yield(number)
				return
			}
		}
	}
}
