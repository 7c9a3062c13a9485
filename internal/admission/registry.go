package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/box"
)

const (
	bucket       = "oddci-admission"
	banPrefix    = "ban."
	ownerPrefix  = "owner."
	recordFormat = 1
)

// Ban is a box that may not connect.
type Ban struct {
	ID    box.ID    `json:"id"`
	Since time.Time `json:"since"`
}

// record is the value of a ban or of a box's owner.
type record struct {
	Format int       `json:"format"`
	ID     box.ID    `json:"id"`
	Since  time.Time `json:"since"`
	Owner  string    `json:"owner,omitempty"`
}

type registry struct{ jetstream.KeyValue }

func (r registry) put(ctx context.Context, prefix string, value record) error {
	value.Format = recordFormat
	text, err := json.Marshal(value)
	if err == nil {
		_, err = r.Put(ctx, prefix+value.ID.String(), text)
	}
	return err
}

func (g *Gate) load(ctx context.Context) (err error) {
	config := jetstream.KeyValueConfig{Bucket: bucket, Replicas: g.config.Replicas}
	if g.registry.KeyValue, err = g.config.JetStream.CreateOrUpdateKeyValue(ctx, config); err != nil {
		return err
	}
	all, err := g.registry.WatchAll(ctx, jetstream.IgnoreDeletes())
	if err != nil {
		return err
	}
	defer func() { _ = all.Stop() }()
	bans := map[box.ID]Ban{}
	for entry := range all.Updates() {
		if entry == nil { // all that was stored has come
			g.bans.Store(&bans)
			return nil
		}
		var stored record
		if err := json.Unmarshal(entry.Value(), &stored); err != nil {
			return err
		}
		switch {
		case stored.Format > recordFormat:
			return fmt.Errorf("they have format %d and this version reads up to %d: upgrade oddci", stored.Format, recordFormat)
		case strings.HasPrefix(entry.Key(), banPrefix):
			bans[stored.ID] = Ban{stored.ID, stored.Since}
		default:
			g.owners.Store(stored.ID, stored.Owner)
		}
	}
	return fmt.Errorf("the list broke off: %w", context.DeadlineExceeded)
}

// Ban refuses a box from now on, also after a restart. The station reads none of
// its messages once Ban has returned, and its connections end a moment later.
func (g *Gate) Ban(ctx context.Context, id box.ID) error {
	g.banning.Lock()
	defer g.banning.Unlock()
	if !g.Banned(id) {
		ban := Ban{id, time.Now().UTC()}
		if err := g.registry.put(ctx, banPrefix, record{ID: id, Since: ban.Since}); err != nil {
			return fmt.Errorf("storing the ban: %w", err)
		}
		bans := maps.Clone(*g.bans.Load())
		bans[id] = ban
		g.bans.Store(&bans)
	}
	g.config.Forget(id)
	g.bouncer.expel(id)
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

// Bans lists them all, the oldest first.
func (g *Gate) Bans() []Ban {
	return slices.SortedFunc(maps.Values(*g.bans.Load()), func(a, b Ban) int { return a.Since.Compare(b.Since) })
}

// Banned reports whether a box is banned.
func (g *Gate) Banned(id box.ID) bool {
	_, banned := (*g.bans.Load())[id]
	return banned
}

// Owner returns whom the token named with which a box last connected, or "". That
// is durable before the box can do any work.
func (g *Gate) Owner(id box.ID) string {
	if owner, ok := g.owners.Load(id); ok {
		return owner.(string)
	}
	return ""
}

func (g *Gate) setOwner(ctx context.Context, id box.ID, owner string) error {
	if owner == g.Owner(id) {
		return nil
	}
	if err := g.registry.put(ctx, ownerPrefix, record{ID: id, Since: time.Now().UTC(), Owner: owner}); err != nil {
		return fmt.Errorf("storing its owner: %w", err)
	}
	g.owners.Store(id, owner)
	return nil
}
