package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/internal/rest"
)

// CreateInstance implements [provider.API].
func (c *Client) CreateInstance(ctx context.Context, instance provider.InstanceRequest) (provider.Instance, error) {
	return fetch[provider.Instance](ctx, c, request{method: http.MethodPost, path: "/instances", once: true}.with(instance))
}

// ResizeInstance implements [provider.API].
func (c *Client) ResizeInstance(ctx context.Context, id uuid.UUID, size int) error {
	return c.command(ctx, request{method: http.MethodPatch, path: "/instances/" + id.String()}.with(rest.Resize{Size: &size}))
}

// ReleaseInstance implements [provider.API].
func (c *Client) ReleaseInstance(ctx context.Context, id uuid.UUID) error {
	return c.command(ctx, request{method: http.MethodDelete, path: "/instances/" + id.String(), once: true})
}

// Instance implements [provider.API].
func (c *Client) Instance(ctx context.Context, id uuid.UUID) (provider.Instance, error) {
	return fetch[provider.Instance](ctx, c, get("/instances/"+id.String()))
}

// Instances implements [provider.API].
func (c *Client) Instances(ctx context.Context) ([]provider.Instance, error) {
	all, err := fetch[rest.Instances](ctx, c, get("/instances"))
	return all.Instances, err
}

// Overview implements [provider.API].
func (c *Client) Overview(ctx context.Context) (provider.Overview, error) {
	return fetch[provider.Overview](ctx, c, get("/overview"))
}

// History returns the samples of the station's last minutes that are later than after.
func (c *Client) History(ctx context.Context, after time.Time) ([]provider.Sample, error) {
	history, err := fetch[rest.History](ctx, c, get("/history?after="+after.UTC().Format(time.RFC3339Nano)))
	return history.Samples, err
}

// Boxes returns a page of the audience, of at most 1,000 boxes.
func (c *Client) Boxes(ctx context.Context, query provider.BoxQuery) (provider.BoxPage, error) {
	values := url.Values{"after": {query.After.String()}, "instance": {query.Instance.String()}}
	if query.Limit > 0 {
		values.Set("limit", strconv.Itoa(min(query.Limit, rest.MaxLimit)))
	}
	if query.State != nil {
		values.Set("state", query.State.String())
	}
	return fetch[provider.BoxPage](ctx, c, get("/boxes?"+values.Encode()))
}

// Box returns a box that is in the audience, has an owner or is banned.
func (c *Client) Box(ctx context.Context, id box.ID) (provider.Box, error) {
	return fetch[provider.Box](ctx, c, get("/boxes/"+id.String()))
}

// Select implements [provider.API].
func (c *Client) Select(ctx context.Context, query provider.Query) (provider.Selection, error) {
	return fetch[provider.Selection](ctx, c, request{method: http.MethodPost, path: "/select"}.with(query))
}

// Unban lifts a ban, if there is one.
func (c *Client) Unban(ctx context.Context, id box.ID) error {
	return c.command(ctx, request{method: http.MethodDelete, path: "/boxes/" + id.String() + "/ban"})
}

// Ban shuts a box out.
func (c *Client) Ban(ctx context.Context, id box.ID) error {
	return c.command(ctx, request{method: http.MethodPut, path: "/boxes/" + id.String() + "/ban"})
}

// Bans lists the banned boxes, in the order of their ids.
func (c *Client) Bans(ctx context.Context) ([]box.ID, error) {
	bans, err := fetch[rest.Bans](ctx, c, get("/bans"))
	return bans.Boxes, err
}

// CellToken returns the token that admits the cell of these shards.
func (c *Client) CellToken(ctx context.Context, shards box.Shards) (string, error) {
	token, err := fetch[rest.Token](ctx, c, request{method: http.MethodPost, path: "/cells/" + shards.String() + "/token"})
	return token.Token, err
}

// DrainCell moves a cell's boxes away or, with drained false, lets it serve again.
func (c *Client) DrainCell(ctx context.Context, shards box.Shards, drained bool) error {
	method := http.MethodDelete
	if drained {
		method = http.MethodPut
	}
	return c.command(ctx, request{method: method, path: "/cells/" + shards.String() + "/drain"})
}

// RemoveCell drains a cell, forgets it and voids its token.
func (c *Client) RemoveCell(ctx context.Context, shards box.Shards) error {
	return c.command(ctx, request{method: http.MethodDelete, path: "/cells/" + shards.String(), once: true})
}
