package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// A cell may have to index a large census before it answers.
	askTimeout    = 10 * time.Second
	decideTimeout = 2 * time.Second
	maxDeciding   = 16 // batches of one cell
)

// Gate is the station's admission, as cells need it.
type Gate interface {
	// Cells returns the names of those that have a token. They are read-only, and replaced at each change.
	Cells() *map[box.Shards]Name
	// DecideForCell is told whether the cell that asks serves the box's shard.
	DecideForCell(ctx context.Context, applicant Applicant, serves bool) Decision
	// CurrentBans has a new edition also when a token is voided.
	CurrentBans() *Bans
	// Revoked lists the boxes of some shards whose last token would be refused now.
	Revoked(box.Shards) []box.ID
	// Guest reports whether a box belongs to the centre's own cell, whatever its shard.
	Guest(box.ID) bool
}

// HubConfig is what a hub works with.
type HubConfig struct {
	Conn     *nats.Conn // in the account natsserver.Boxes
	Gate     Gate
	Greeting Greeting
	// Hear takes each report. Its error goes back to the cell.
	Hear func(box.Shards, *census.Report) error
	Log  zerolog.Logger
}

// Hub is the centre's end of the links, and a [box.Relay]. It is safe for concurrent use, but for
// Update and Close. Each cell has subscriptions of its own, so none can crowd out another.
type Hub struct {
	config  HubConfig
	names   *map[box.Shards]Name // as of the last update
	ends    atomic.Pointer[map[box.Shards]*end]
	routes  atomic.Pointer[centre.Routes]
	receive atomic.Pointer[func(box.ID, []byte)]
}

// NewHub returns a hub that hears nothing yet.
func NewHub(config HubConfig) *Hub {
	h := &Hub{config: config}
	h.ends.Store(&map[box.Shards]*end{})
	return h
}

// Update listens to the cells that have a token, and to no others.
func (h *Hub) Update() (err error) {
	names, ends := h.config.Gate.Cells(), map[box.Shards]*end{}
	if names == h.names {
		return nil
	}
	for shards, e := range *h.ends.Load() {
		if (*names)[shards] == e.cell {
			ends[shards] = e
		} else {
			e.close()
		}
	}
	for shards, name := range *names {
		if ends[shards] == nil {
			if ends[shards], err = h.open(name); err != nil {
				return err
			}
		}
	}
	h.names = names
	h.ends.Store(&ends)
	return nil
}

func (h *Hub) open(name Name) (*end, error) {
	shards := name.Shards()
	e, err := openEnd(h.config.Conn, name, Down, Up, h.config.Log)
	return e, errors.Join(err,
		serve(e, greetings, 1, func(*struct{}) Greeting { return h.config.Greeting }),
		serve(e, checks, 1, func(*struct{}) struct{} { return struct{}{} }),
		serve(e, applicants, maxDeciding, func(batch *[]Applicant) []Decision { return h.decide(shards, *batch) }),
		listenJSON(e, reports, func(_ uint32, s *status) {
			if s.Report != nil && (*h.config.Gate.Cells())[shards] == name {
				h.answerStatus(e, s, h.config.Hear(shards, s.Report))
			}
		}),
		e.listen(tasks, func(_ uint32, batch []byte) { h.deliver(shards, batch) }),
	)
}

// Close stops listening.
func (h *Hub) Close() {
	for _, e := range *h.ends.Load() {
		e.close()
	}
}

func (h *Hub) decide(cell box.Shards, batch []Applicant) []Decision {
	ctx, cancel := context.WithTimeout(context.Background(), decideTimeout)
	defer cancel()
	decisions := make([]Decision, len(batch))
	for i, applicant := range batch {
		decisions[i] = h.config.Gate.DecideForCell(ctx, applicant, !applicant.Box.Emulated() && h.Route(applicant.Box).Cell == cell)
	}
	return decisions
}

func (h *Hub) answerStatus(e *end, s *status, refusal error) {
	if refusal != nil {
		sendJSON(e, notices, 0, notice{Refusal: refusal.Error(), Boot: s.Boot})
	} else if bans := h.config.Gate.CurrentBans(); bans.Edition != s.Bans {
		own, shards := maps.Clone(bans.Boxes), e.cell.Shards()
		maps.DeleteFunc(own, func(id box.ID, _ bool) bool { return !shards.Has(id.Shard()) })
		sendJSON(e, notices, 0, notice{Bans: &Bans{bans.Edition, own}, Revoked: h.config.Gate.Revoked(shards)})
	}
}

// SetRoutes says who serves each shard. Call it before Update.
func (h *Hub) SetRoutes(routes *centre.Routes) { h.routes.Store(routes) }

// Route returns who serves a box.
func (h *Hub) Route(id box.ID) centre.Route {
	route := h.routes.Load()[id.Shard()]
	if !route.Own && h.config.Gate.Guest(id) {
		return centre.Route{Own: true}
	}
	return route
}

// endTo returns the link to the other cell that serves a box, or nil.
func (h *Hub) endTo(id box.ID) *end {
	if route := h.Route(id); !route.Own {
		return (*h.ends.Load())[route.Cell]
	}
	return nil
}

// Direct sends a cell its directive.
func (h *Hub) Direct(cell box.Shards, d *census.Directive) {
	if e := (*h.ends.Load())[cell]; e != nil {
		sendJSON(e, directives, 0, d)
	}
}

// Disconnect has a box's cell end its connections and forget it, if another cell has it.
func (h *Hub) Disconnect(id box.ID) {
	if e := h.endTo(id); e != nil {
		sendJSON(e, notices, 0, notice{Disconnect: []box.ID{id}})
	}
}

// Send implements [box.Relay].
func (h *Hub) Send(id box.ID, message []byte) (relayed bool) {
	e := h.endTo(id)
	if e != nil {
		e.add(id, message)
	}
	return e != nil
}

// Listen implements [box.Relay].
func (h *Hub) Listen(receive func(box.ID, []byte)) { h.receive.Store(&receive) }

// deliver takes a cell's word only for the boxes that it serves.
func (h *Hub) deliver(cell box.Shards, batch wire.Batch) {
	receive := h.receive.Load()
	for id, message := range batch.Messages {
		if receive != nil && h.Route(id).Cell == cell {
			(*receive)(id, message)
		}
	}
}

// Ask puts a question to each other cell that serves shards, and for which there is one. It
// returns their answers in the order of their shards.
func (h *Hub) Ask(ctx context.Context, questionFor func(cell box.Shards) json.RawMessage) ([]json.RawMessage, error) {
	var cells []box.Shards
	for _, route := range h.routes.Load() {
		if route.Cell.Len() > 0 && !slices.Contains(cells, route.Cell) {
			cells = append(cells, route.Cell)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answers := make([]json.RawMessage, len(cells))
	var asking errgroup.Group
	for i, cell := range cells {
		e, question := (*h.ends.Load())[cell], questionFor(cell)
		if e == nil || question == nil {
			continue
		}
		asking.Go(func() (err error) {
			if answers[i], err = call[json.RawMessage](ctx, e, questions, question); err != nil {
				err = fmt.Errorf("cell %s: %w", cell, err)
			}
			return err
		})
	}
	err := asking.Wait()
	return slices.DeleteFunc(answers, func(answer json.RawMessage) bool { return answer == nil }), err
}
