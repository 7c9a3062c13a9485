package controller

import (
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

// The queue of heartbeats holds some seconds of them, up to a limit.
const queueSeconds, queuedBytes, maxQueue = 6, 256, 4_000_000

// briefLag is how long a cell may be behind before that is logged. The first burst of a crowd causes such a lag.
const briefLag = time.Second

// audience connects the census of the cell in this process to its boxes.
type audience struct {
	conn  *nats.Conn
	guard box.Guard // may be nil
	log   zerolog.Logger

	lock       sync.Locker
	census     *census.Census
	heartbeats *nats.Subscription

	behind   bool // as last logged
	caughtUp time.Time
}

func (a *audience) listen(heartbeatRate float64) (err error) {
	a.caughtUp = time.Now()
	a.heartbeats, err = a.conn.Subscribe(wire.Beats.Wildcard(wire.AllRealms), a.heartbeatHandler())
	if err != nil {
		return err
	}
	// Heartbeats wait while a large census is walked, which is no reason to drop them.
	queue := max(int(min(heartbeatRate*queueSeconds, maxQueue)), nats.DefaultSubPendingMsgsLimit)
	return errors.Join(a.heartbeats.SetPendingLimits(queue, queue*queuedBytes), a.conn.Flush())
}

func (a *audience) heartbeatHandler() nats.MsgHandler {
	log := a.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	return func(message *nats.Msg) {
		id, ok := wire.BoxOf(message.Subject)
		if !ok {
			return
		}
		a.lock.Lock()
		defer a.lock.Unlock()
		if a.guard != nil {
			// Asking under the lock keeps a late heartbeat from undoing Forget.
			a.guard.Charge(id, message.Size())
			if !a.guard.Admits(id) {
				return
			}
		}
		if err := a.census.Hear(id, message.Data); err != nil {
			log.Warn().Stringer("box", id).Msg("ignoring a malformed heartbeat")
		}
	}
}

func (a *audience) sendReset(id box.ID, reset wire.Reset) {
	// A lost reset is sent again in answer to the box's next heartbeat.
	_ = a.conn.Publish(wire.Resets.Subject(id), reset.Append(nil))
}

func (a *audience) backlog() census.Backlog {
	// Both fail, with -1, only while there is no subscription and so no backlog.
	waiting, _, _ := a.heartbeats.Pending()
	dropped, _ := a.heartbeats.Dropped()
	return census.Backlog{Waiting: max(waiting, 0), Dropped: max(dropped, 0), Disconnected: !a.conn.IsConnected()}
}

func (a *audience) logLag(totals census.Totals) {
	switch {
	case totals.Behind && !a.behind && time.Since(a.caughtUp) > briefLag:
		a.log.Warn().Int("waiting", totals.Waiting).Int("dropped", totals.Dropped).
			Msg("the station is behind with heartbeats: its census is out of date and it wakes no box until it has caught up. If this recurs, lower --heartbeat-rate")
		a.behind = true
	case !totals.Behind:
		if a.behind {
			a.log.Info().Msg("the station has caught up with heartbeats")
		}
		a.behind, a.caughtUp = false, time.Now()
	}
}

// Box returns what the cell in this process knows of a box.
func (a *audience) Box(id box.ID) box.Status {
	a.lock.Lock()
	defer a.lock.Unlock()
	return a.census.Box(id)
}

// Boxes yields the audience of the cell in this process, in no particular order. Heartbeats
// wait while the loop runs, so keep its body quick, and do not call the controller from it.
func (a *audience) Boxes() iter.Seq[box.Status] {
	return func(yield func(box.Status) bool) {
		a.lock.Lock()
		defer a.lock.Unlock()
		a.census.Boxes()(yield)
	}
}

// Forget drops a box from the census at once, as when it has been banned.
func (a *audience) Forget(id box.ID) {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.census.Forget(id)
}

// Observe reports every box of the cell in this process as newly arrived, and from then on
// every change, in order, until stop is called. Heartbeats wait while report
// runs, so keep it quick, and do not call the controller from it.
func (a *audience) Observe(report func(box.Change)) (stop func()) {
	a.lock.Lock()
	defer a.lock.Unlock()
	stopObserving := a.census.Observe(report)
	return func() {
		a.lock.Lock()
		defer a.lock.Unlock()
		stopObserving()
	}
}
