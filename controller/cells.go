package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
)

// ErrNoCell marks shards that are no cell's.
var ErrNoCell = centre.ErrNoCell

// CellStatus is a cell at a glance.
type CellStatus = centre.Status

// Cells describes the cell in this process, and then the others in the order of their shards.
func (c *Controller) Cells() []CellStatus {
	r := c.publisher.Lock()
	defer c.publisher.Unlock()
	cells := r.Centre.Cells()
	cells[0].Addresses = append(cells[0].Addresses, c.config.Addresses...)
	return cells
}

// DrainCell moves a cell's boxes to the next wider cell or, without one, takes them out of
// their instances. With drained false, the cell serves again.
func (c *Controller) DrainCell(ctx context.Context, shards box.Shards, drained bool) error {
	return c.publisher.Change(ctx, func(all *centre.Centre) error { return all.Drain(shards, drained) })
}

// RemoveCell drains a cell and forgets it. It comes back unless its token is void.
func (c *Controller) RemoveCell(ctx context.Context, shards box.Shards) error {
	return c.publisher.Change(ctx, func(all *centre.Centre) error { return all.Remove(shards) })
}

// Serves reports whether a box belongs to the cell in this process.
func (c *Controller) Serves(id box.ID) bool { return c.hub == nil || c.hub.Route(id).Own }

// Relay returns the way to the boxes of other cells, or nil if there can be none.
func (c *Controller) Relay() box.Relay {
	if c.hub == nil {
		return nil
	}
	return c.hub
}

// AskCells puts a question about its boxes to each other cell for which there is one.
func (c *Controller) AskCells(ctx context.Context, questionFor func(cell box.Shards) json.RawMessage) ([]json.RawMessage, error) {
	if c.hub == nil {
		return nil, nil
	}
	for _, cell := range c.Cells() {
		if cell.Health == centre.Silent && len(cell.Serves) > 0 && questionFor(cell.Shards) != nil {
			return nil, fmt.Errorf("cell %s is silent", cell.Shards)
		}
	}
	return c.hub.Ask(ctx, questionFor)
}

// Forget drops a box from the census at once, as when it has been banned. Another cell also disconnects it.
func (c *Controller) Forget(id box.ID) {
	c.audience.Forget(id)
	if c.hub != nil {
		c.hub.Disconnect(id)
	}
}

func (c *Controller) hearCell(shards box.Shards, report *census.Report) error {
	plain := func(address string) bool { return !strings.HasPrefix(address, "tls://") }
	if len(c.config.Anchor) > 0 && slices.ContainsFunc(report.Addresses, plain) {
		return errors.New("this station's boxes connect only with TLS: give the cell --tls-cert and --tls-key")
	}
	r := c.publisher.Lock()
	defer c.publisher.Unlock()
	return r.Centre.Hear(shards, report)
}

// logCells logs each cell whose health has changed for long enough to matter.
func (c *Controller) logCells(logged map[box.Shards]centre.Health) {
	for _, cell := range c.Cells()[1:] {
		if cell.Health == centre.Counting || cell.Health == centre.Behind {
			cell.Health = centre.Up
		}
		if logged[cell.Shards] == cell.Health {
			continue
		}
		logged[cell.Shards] = cell.Health
		switch log := c.config.Log.With().Stringer("cell", cell.Shards).Logger(); cell.Health {
		case centre.Silent:
			log.Warn().Msg("a cell is silent, so no box is woken for now: drain it if it is gone for good")
		case centre.Lost:
			log.Error().Msg("a cell is lost, and its boxes move or are replaced: check its process, its NATS server and the link")
		default:
			log.Info().Msgf("a cell is %s", cell.Health)
		}
	}
}
