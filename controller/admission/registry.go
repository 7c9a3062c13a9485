package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/link"
	"github.com/oddci/oddci/internal/kv"
	"github.com/oddci/oddci/internal/stored"
)

const (
	bucket       = "oddci-admission"
	banPrefix    = "ban."
	ownerPrefix  = "owner."
	cellPrefix   = "cell."
	recordFormat = 1
)

// record is the value of a ban, a box's grant or a cell's name.
type record struct {
	Format int       `json:"format"`
	ID     box.ID    `json:"id,omitzero"`
	Cell   link.Name `json:"cell,omitempty"`
	Since  time.Time `json:"since"`
	grant
}

func (g *Gate) put(ctx context.Context, key string, value record) error {
	value.Format, value.Since = recordFormat, time.Now().UTC()
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return g.registry.Put(ctx, key, text)
}

func (g *Gate) load(ctx context.Context) (err error) {
	bans, cells := map[box.ID]bool{}, map[box.Shards]link.Name{}
	g.cells.Store(&cells)
	g.setBans(bans)
	config := jetstream.KeyValueConfig{Bucket: bucket, Replicas: g.config.Replicas}
	g.registry, err = kv.OpenBucket(ctx, g.config.JetStream, config, g.config.Fence, func(entry jetstream.KeyValueEntry) error {
		r, err := stored.Decode[record](entry.Value(), recordFormat)
		switch {
		case err != nil:
			return err
		case strings.HasPrefix(entry.Key(), banPrefix):
			bans[r.ID] = true
		case strings.HasPrefix(entry.Key(), cellPrefix):
			cells[r.Cell.Shards()] = r.Cell
		default:
			g.grants[r.ID] = r.grant
		}
		return nil
	})
	return err
}

func (g *Gate) setBans(boxes map[box.ID]bool) {
	g.bans.Store(&link.Bans{Edition: rand.Uint64() | 1, Boxes: boxes})
}

// CurrentBans returns the bans as cells get them.
func (g *Gate) CurrentBans() *link.Bans { return g.bans.Load() }

// Ban refuses a box from now on, also after a restart. The station reads none of
// its messages once Ban has returned, and its connections end a moment later.
func (g *Gate) Ban(ctx context.Context, id box.ID) error {
	g.banning.Lock()
	defer g.banning.Unlock()
	if !g.Banned(id) {
		if err := g.put(ctx, banPrefix+id.String(), record{ID: id}); err != nil {
			return fmt.Errorf("storing the ban: %w", err)
		}
		bans := maps.Clone(g.bans.Load().Boxes)
		bans[id] = true
		g.setBans(bans)
	}
	g.config.Forget(id)
	g.disconnector.disconnect(id)
	return nil
}

// Unban lifts a ban, if there is one.
func (g *Gate) Unban(ctx context.Context, id box.ID) error {
	g.banning.Lock()
	defer g.banning.Unlock()
	if !g.Banned(id) {
		return nil
	}
	if err := g.registry.Delete(ctx, banPrefix+id.String()); err != nil {
		return fmt.Errorf("lifting the ban: %w", err)
	}
	bans := maps.Clone(g.bans.Load().Boxes)
	delete(bans, id)
	g.setBans(bans)
	return nil
}

// Bans lists the banned boxes, in the order of their ids.
func (g *Gate) Bans() []box.ID {
	return slices.SortedFunc(maps.Keys(g.bans.Load().Boxes), func(a, b box.ID) int { return bytes.Compare(a[:], b[:]) })
}

// Banned reports whether a box is banned.
func (g *Gate) Banned(id box.ID) bool { return g.bans.Load().Boxes[id] }
