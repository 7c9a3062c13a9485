package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// commitEvery spaces commits that follow each other, so that each sync of the disk
// carries more results.
const commitEvery = 4 * time.Millisecond

// host is the engine as its scheduler sees it. It is called with the lock held.
type host struct{ *Engine }

func (h host) Send(id box.ID, message []byte) {
	// The protocol repeats whatever is lost, here or further on.
	_ = h.config.Boxes.Publish(wire.Leases.Subject(id), message)
}

func (h host) Write(w store.Write, durable func()) {
	if len(h.writes) == 0 {
		h.owed.Add(1)
		h.toCommit.Notify()
	}
	h.writes, h.durable = append(h.writes, w), append(h.durable, durable)
	if w.Note != nil && w.Note.Block != nil && !w.Note.Block.Output.IsZero() {
		h.jobs[w.Job].keep(h.Engine, w.Note.Block.Output)
	}
}

// commit stores all that has gathered since the last commit, again and again.
func (e *Engine) commit() {
	for e.ctx.Err() == nil {
		select {
		case <-e.toCommit:
		case <-e.ctx.Done():
		}
		next := time.Now().Add(commitEvery)
		if e.commitBatch() > 1 {
			e.pause(time.Until(next))
		}
	}
	e.halt(e.Err())
	e.commitBatch() // fails at once, and frees Close
}

func (e *Engine) commitBatch() int {
	e.mu.Lock()
	writes, durable := e.writes, e.durable
	e.writes, e.durable = nil, nil
	e.mu.Unlock()
	if len(writes) == 0 {
		return 0
	}
	defer e.owed.Done()
	if err := e.store.Commit(e.ctx, writes); err != nil {
		if e.ctx.Err() == nil {
			e.config.Log.Error().Err(err).Msg("the backend stops, because it cannot write its journal")
		}
		e.halt(fmt.Errorf("writing the journal: %w", err))
		return 0
	}
	e.with(func() {
		for _, run := range durable {
			if run != nil {
				run()
			}
		}
	})
	e.toCredit.Notify()
	return len(writes)
}

func (h host) Go(id uuid.UUID, work func(context.Context) func()) (cancel func()) {
	ctx, cancel := context.WithCancel(h.ctx)
	chores := &h.jobs[id].chores
	chores.Add(1)
	h.goroutines.Go(func() {
		defer chores.Done()
		defer cancel()
		if h.chores.Acquire(ctx, 1) == nil { // otherwise the work sees the same error
			defer h.chores.Release(1)
		}
		h.with(work(ctx))
	})
	return cancel
}

func (h host) Ended(status backend.JobStatus) {
	j := h.jobs[status.ID]
	j.summary, j.summary.JobDetail = status, backend.JobDetail{}
	close(j.ended)
	h.store.ForgetProgram()
	h.config.Log.Debug().Stringer("job", status.ID).Str("state", string(status.State)).Msg("job ended")
}
