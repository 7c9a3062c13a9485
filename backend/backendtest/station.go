package backendtest

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
)

const commitTime = time.Millisecond

// station is the scheduler's host, from one start to the next.
type station struct {
	*Simulation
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

func (h *station) Send(id box.ID, message []byte) {
	b := h.byID[id]
	h.carry(b, func() { b.receive(message) })
}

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

func (h *station) find(id uuid.UUID) *instance {
	if i := slices.IndexFunc(h.instances, func(in *instance) bool { return in.spec.ID == id }); i >= 0 {
		return h.instances[i]
	}
	return nil
}

func (h *station) Hold(spec backend.InstanceSpec) {
	if in := h.find(spec.ID); in != nil {
		in.spec.Size = spec.Size
	} else {
		h.instances = append(h.instances, &instance{spec: spec, evicted: map[box.ID]bool{}})
	}
	h.Attach(spec.ID)
	h.recompose()
}

func (h *station) Attach(id uuid.UUID) {
	in := h.find(id)
	if in == nil {
		h.later(0, func() { h.scheduler.InstanceFailed(id, backend.ErrNotFound) })
	}
	if in == nil || h.watched[id] {
		return
	}
	h.watched[id] = true
	for _, b := range h.boxes {
		if b.instance == in && b.busy {
			b.report(b.attributes)
		}
	}
	h.tellSupply()
}

func (h *station) Release(id uuid.UUID) {
	delete(h.watched, id)
	if in := h.find(id); in != nil && in.spec.Job != uuid.Nil {
		in.spec.Size = 0
		h.instances = slices.DeleteFunc(h.instances, func(other *instance) bool { return other == in })
		h.recompose()
	}
}

func (h *station) Evict(instance uuid.UUID, id box.ID) {
	in, b := h.find(instance), h.byID[id]
	if in.evicted[id] = true; b.instance == in {
		b.reset()
	}
	h.recompose()
}

func (h *station) tellMembers(id uuid.UUID, changes []backend.MemberChange) {
	if h.watched[id] {
		h.later(0, func() { h.scheduler.Members(id, changes) })
	}
}

func (h *station) tellSupply() {
	for _, in := range h.instances {
		info := backend.InstanceInfo{Image: in.spec.Image}
		for _, b := range h.boxes {
			if !b.off {
				info.Audience++
			}
			if in.suits(b) {
				info.Suitable++
			}
		}
		h.later(0, func() { h.scheduler.Supply(in.spec.ID, info, nil) })
	}
}

// failingLog is a journal whose station dies after so many messages.
type failingLog struct {
	journal.Memory
	stored, left int
	failed       bool
}

func (l *failingLog) Append(ctx context.Context, subject string, messages ...[]byte) (err error) {
	for _, message := range messages {
		if l.failed {
			return errors.New("the station was killed")
		}
		err = errors.Join(err, l.Memory.Append(ctx, subject, message))
		l.stored++
		if l.left--; l.left <= 0 {
			l.failed, l.left = true, math.MaxInt
		}
	}
	return err
}
