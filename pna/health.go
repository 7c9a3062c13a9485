package pna

import (
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/dve"
)

// A box that is out of service checks itself at doubling gaps.
const (
	firstRecheck = time.Second
	lastRecheck  = 30 * time.Second
)

// work is a program, and the instance that the box was to run it in.
type work struct {
	program  box.Program
	instance uuid.UUID
}

// health decides when a box is out of service, when it checks itself again, and when
// it tells the station. It reads no clock.
type health struct {
	fault  error // nil while it is in service
	wanted work  // what it failed at

	gap        time.Duration
	nextCheck  time.Time
	nextNotice time.Time // zero when there is nothing to tell
}

// checked takes the result of a check, and reports whether the box has gone out of service or come back.
func (h *health) checked(now time.Time, wanted work, fault error) (changed bool) {
	changed = (fault == nil) != (h.fault == nil)
	if changed {
		h.gap, h.nextNotice = 0, now
	}
	h.fault, h.wanted = fault, wanted
	if fault == nil {
		h.wanted = work{}
	}
	h.gap = min(max(2*h.gap, firstRecheck), lastRecheck)
	h.nextCheck = now.Add(h.gap)
	return changed
}

func (h *health) checkDue(now time.Time) bool { return h.fault != nil && !now.Before(h.nextCheck) }

// tell sends the notice that is due, no more often than heartbeats. One that cannot be sent stays due.
func (h *health) tell(now time.Time, interval time.Duration, send func(wire.Health) error) {
	if h.nextNotice.IsZero() || now.Before(h.nextNotice) {
		return
	}
	notice, next := wire.Health{}, time.Time{}
	if h.fault != nil {
		notice.Fault, next = h.fault.Error(), now.Add(max(interval, wire.RenewEvery))
	}
	if errors.Is(h.fault, dve.ErrNoRoom) {
		notice.Instance = h.wanted.instance
	}
	if send(notice) == nil {
		h.nextNotice = next
	}
}

// settled reports whether the box is in service, and has said so if need be.
func (h *health) settled() bool { return h.fault == nil && h.nextNotice.IsZero() }
