// Package monitor is the passive core of a box: it verifies what the carousel
// delivers, decides when to join and leave instances, and says so in heartbeats.
// It reads no clock and opens no socket or file, and is not safe for concurrent use.
//
// Invariants:
//
//   - A box acts only on a control file that its station signed, with a serial that has not fallen.
//   - It is in at most one instance, and is busy only with files that have the signed digests.
//   - It answers a wakeup only once the station has counted it, and only the oldest that selects it.
//   - It is in no instance while its shard is closed.
//   - A heartbeat holds the box's whole state, so none is queued or sent again.
//
// It is not a stable API, and may change in any release.
package monitor

import (
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// monitor is the state of one box. It holds no pointer, so that a million of them
// cost the garbage collector nothing.
type monitor struct {
	id          box.ID
	instance    uuid.UUID
	generation  uint32 // of the wakeup that it answered
	boot        uint32
	sequence    uint32
	model       uint32
	since       millis // when it was announced or, while it waits, when its slow start began
	window      millis // from which its next announcement was drawn
	state       box.State
	censusState censusState
	unreported  bool // a heartbeat is on its way for a change
}

// censusState is whether the station has the box in its census. A box that answered a
// wakeup worked out without it would overfill the instance, so only a counted box does.
type censusState uint8

const (
	off       censusState = iota
	waiting               // in slow start, for the time of its first heartbeat
	unheard               // the station may have dropped it, or marked it as having no signal
	announced             // it has sent a heartbeat since
	counted               // a new control file, or [countedAfter], has followed
)

// dismissedBy reports whether a member is to leave. An instance that is no longer
// listed has been dismantled.
func (m *monitor) dismissedBy(control *wire.Control) bool {
	order := control.Order(m.instance)
	return order == nil || !order.Keeps(m.id)
}

// wakeup returns the oldest order that the box is to answer once it is counted, or nil.
func (m *monitor) wakeup(control *wire.Control, a *box.Attributes, resets map[box.ID][]wire.Reset) *wire.Order {
	if m.state != box.Idle || m.censusState == off {
		return nil
	}
	for i := range control.Orders {
		order := &control.Orders[i]
		refuses := func(reset wire.Reset) bool {
			return reset.Instance == order.Instance && order.Generation <= reset.Generation
		}
		if order.Wakes(m.id, a) && !slices.ContainsFunc(resets[m.id], refuses) {
			return order
		}
	}
	return nil
}

// obeys reports whether a direct reset is for this membership, and not a late copy for an earlier one.
func (m *monitor) obeys(reset wire.Reset) bool {
	return m.state.Member() && m.instance == reset.Instance && m.generation <= reset.Generation
}
