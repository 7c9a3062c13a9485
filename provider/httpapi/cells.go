package httpapi

import (
	"errors"
	"fmt"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider/internal/rest"
)

func withCell(serve func(*call, box.Shards) error) func(*call) error {
	return func(c *call) error {
		var shards box.Shards
		if err := c.path("shards", &shards); err != nil {
			return err
		}
		if shards.Len() == 0 {
			return fmt.Errorf("%w: a cell needs shards, such as 0-127", backend.ErrInvalid)
		}
		return serve(c, shards)
	}
}

func (h *Handler) makeCellToken(c *call, shards box.Shards) error {
	token, err := h.config.Gate.CellToken(c.ctx, shards)
	return c.answer(rest.Token{Name: shards.String(), Token: token}, err)
}

func (h *Handler) drainCell(drained bool) func(*call, box.Shards) error {
	return func(c *call, shards box.Shards) error {
		return c.acknowledge(h.config.Provider.DrainCell(c.ctx, shards, drained))
	}
}

// removeCell voids the token first, so that the cell cannot report itself back.
func (h *Handler) removeCell(c *call, shards box.Shards) error {
	hadToken, err := h.config.Gate.RevokeCell(h.running, shards)
	if err == nil {
		err = h.config.Provider.RemoveCell(h.running, shards)
	}
	if hadToken && errors.Is(err, backend.ErrNotFound) { // it never ran
		err = nil
	}
	return c.acknowledge(err)
}
