package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/rest"
)

// scanLimiter runs one reader of the whole census at a time, and then pauses,
// so that such requests hold up heartbeats for at most a fifth of the time.
type scanLimiter chan struct{}

func (l scanLimiter) run(ctx context.Context, read func() error) error {
	select {
	case l <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func(start time.Time) { time.AfterFunc(4*time.Since(start), func() { <-l }) }(time.Now())
	return read()
}

func (h *Handler) listBoxes(c *call) (err error) {
	var query provider.BoxQuery
	if c.r.URL.Query().Get("state") != "" {
		query.State = new(box.State)
	}
	query.Limit, err = c.limit()
	if err := errors.Join(err, c.query("after", &query.After), c.query("instance", &query.Instance), c.query("state", query.State)); err != nil {
		return err
	}
	var page provider.BoxPage
	err = h.scans.run(c.ctx, func() error {
		if c.caller.May(account.Admin) {
			page, err = h.config.Provider.Boxes(c.ctx, query)
		} else {
			page, err = h.config.Provider.BoxesAmong(c.ctx, query, h.config.Gate.BoxesOf(c.caller.Name))
		}
		return err
	})
	for i := range page.Boxes {
		page.Boxes[i].Owner = h.config.Gate.Owner(page.Boxes[i].ID)
	}
	return c.answer(page, err)
}

func (h *Handler) showBox(c *call) error {
	var id box.ID
	if err := c.path("box", &id); err != nil {
		return err
	}
	status, err := h.config.Provider.Box(c.ctx, id)
	if err != nil {
		return err
	}
	found := provider.Box{Status: status, Owner: h.config.Gate.Owner(id), Banned: h.config.Gate.Banned(id)}
	if known := found.Present() || found.Banned || found.Owner != ""; !known || !c.station.Sees(found.Owner) {
		return fmt.Errorf("box %s %w", id, backend.ErrNotFound)
	}
	return c.reply(http.StatusOK, found)
}

func (h *Handler) listBans(c *call) error {
	return c.reply(http.StatusOK, rest.Bans{Boxes: append([]box.ID{}, h.config.Gate.Bans()...)})
}

func withBox(do func(context.Context, box.ID) error) func(*call) error {
	return func(c *call) error {
		var id box.ID
		if err := c.path("box", &id); err != nil {
			return err
		}
		return c.acknowledge(do(c.ctx, id))
	}
}

func (h *Handler) selectBoxes(c *call) error {
	query, err := decode[provider.Query](c, maxRequest)
	if err != nil {
		return err
	}
	var selection provider.Selection
	err = h.scans.run(c.ctx, func() error {
		selection, err = c.station.Select(c.ctx, query)
		return err
	})
	return c.answer(selection, err)
}
