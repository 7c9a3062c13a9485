package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/kv"
	"github.com/oddci/oddci/internal/stored"
)

const (
	bucket       = "oddci-admission"
	banPrefix    = "ban."
	ownerPrefix  = "owner."
	recordFormat = 1
)

// record is the value of a ban or of a box's grant.
type record struct {
	Format int       `json:"format"`
	ID     box.ID    `json:"id"`
	Since  time.Time `json:"since"`
	grant
}

func (g *Gate) put(ctx context.Context, prefix string, value record) error {
	value.Format, value.Since = recordFormat, time.Now().UTC()
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return g.registry.Put(ctx, prefix+value.ID.String(), text)
}

func (g *Gate) load(ctx context.Context) (err error) {
	bans := map[box.ID]bool{}
	g.bans.Store(&bans)
	config := jetstream.KeyValueConfig{Bucket: bucket, Replicas: g.config.Replicas}
	g.registry, err = kv.OpenBucket(ctx, g.config.JetStream, config, g.config.Fence, func(entry jetstream.KeyValueEntry) error {
		r, err := stored.Decode[record](entry.Value(), recordFormat)
		switch {
		case err != nil:
			return err
		case strings.HasPrefix(entry.Key(), banPrefix):
			bans[r.ID] = true
		default:
			g.grants[r.ID] = r.grant
		}
		return nil
	})
	return err
}

// Ban refuses a box from now on, also after a restart. The station reads none of
// its messages once Ban has returned, and its connections end a moment later.
func (g *Gate) Ban(ctx context.Context, id box.ID) error {
	g.banning.Lock()
	defer g.banning.Unlock()
	if !g.Banned(id) {
		if err := g.put(ctx, banPrefix, record{ID: id}); err != nil {
			return fmt.Errorf("storing the ban: %w", err)
		}
		bans := maps.Clone(*g.bans.Load())
		bans[id] = true
		g.bans.Store(&bans)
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
	bans := maps.Clone(*g.bans.Load())
	delete(bans, id)
	g.bans.Store(&bans)
	return nil
}

// Bans lists the banned boxes, in the order of their ids.
func (g *Gate) Bans() []box.ID {
	return slices.SortedFunc(maps.Keys(*g.bans.Load()), func(a, b box.ID) int { return bytes.Compare(a[:], b[:]) })
}

// Banned reports whether a box is banned.
func (g *Gate) Banned(id box.ID) bool { return (*g.bans.Load())[id] }
