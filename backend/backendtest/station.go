package backendtest

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest/simnet"
	"github.com/oddci/oddci/backend/internal/sched"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/msglog"
)

const commitTime = time.Millisecond

// station is the scheduler's host, from one start to the next.
type station struct {
	*Simulation
	simnet.Pool
	watched map[uuid.UUID]bool
	writes  []store.Write
	durable []func()
}

// later runs f unless the station has been restarted by then.
func (h *station) later(d time.Duration, f func()) {
	h.After(d, func() {
		if h.station == h {
			f()
		}
	})
}

func (h *station) Send(id box.ID, message []byte) { h.Pool.Send(id, slices.Clone(message)) }

func (h *station) Write(w store.Write, durable func()) {
	if h.writes, h.durable = append(h.writes, w), append(h.durable, durable); len(h.writes) == 1 {
		h.later(commitTime, h.commit)
	}
}

func (h *station) commit() {
	writes, durable := h.writes, h.durable
	h.writes, h.durable = nil, nil
	if err := h.store.Commit(context.Background(), writes); !h.log.failed {
		for _, run := range must(durable, err) {
			if run != nil {
				run()
			}
		}
	}
}

func (h *station) Go(_ uuid.UUID, work func(context.Context) func()) (cancel func()) {
	ctx, cancel := context.WithCancel(context.Background())
	h.later(0, func() {
		before := h.stepTime
		done := work(ctx)
		h.later(h.stepTime-before, done)
	})
	return cancel
}

func (h *station) Ended(status backend.JobStatus) { h.ended[status.ID] = status }

// failingLog is a journal whose station dies after so many messages.
type failingLog struct {
	msglog.Memory
	stored, left int
	failed       bool
}

func (l *failingLog) Append(ctx context.Context, subject string, messages iter.Seq[[]byte]) (err error) {
	for message := range messages {
		if l.failed {
			return errors.New("the station was killed")
		}
		err = errors.Join(err, l.Memory.Append(ctx, subject, slices.Values([][]byte{message})))
		l.stored++
		if l.left--; l.left <= 0 {
			l.failed, l.left = true, math.MaxInt
		}
	}
	return err
}

// joint is embedded, and so gives [virtual.Serve] a way in that is no part of the API.
type joint = simnet.Joint

func (s *Simulation) serve(audience simnet.Audience) simnet.Backend {
	s.audience = audience
	return served{s}
}

type served struct{ *Simulation }

func (s served) Scheduler() simnet.Scheduler { return s.scheduler }

func (s served) Kill() {
	s.scheduler.Close()
	s.station, s.scheduler = nil, sched.New(sched.Config{}, s.now)
}
