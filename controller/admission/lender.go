package admission

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/oddci/oddci/box"
)

// Lender is who answers for a box: an account, the visitors of one network address or,
// in the zero value, the operator. Boxes of the same lender have equal values.
type Lender struct {
	Account string
	Network string // an IPv4 address or an IPv6 /64, as the station saw it
}

// Lender returns who answers for a box that has been admitted, by the token with which it
// last connected. That is durable before the box can do any work, and outlasts the token
// and the account. It reads only memory.
func (g *Gate) Lender(id box.ID) Lender { return g.lenderOf(g.grantOf(id)) }

// Owner returns the account that earns a box's credit, or "".
func (g *Gate) Owner(id box.ID) string { return g.grantOf(id).Owner }

// Guest reports whether a box is a tab or a television. Those reach NATS through the
// station's web address, and so belong to the centre's own cell whatever their shard.
func (g *Gate) Guest(id box.ID) bool { return g.grantOf(id).isGuest() }

func (g *Gate) lenderOf(granted grant) Lender {
	name := cmp.Or(granted.Owner, granted.DeletedOwner)
	if name == g.config.Operator {
		name = ""
	}
	return Lender{name, granted.Network}
}

func (g *Gate) ownerOf(lender Lender) string {
	if lender == (Lender{}) {
		return g.config.Operator
	}
	return lender.Account
}

// grantOf returns the zero grant for a box that the station's own tokens admitted.
func (g *Gate) grantOf(id box.ID) grant {
	if id.Emulated() {
		return grant{}
	}
	g.grantsMu.RLock()
	defer g.grantsMu.RUnlock()
	return g.grants[id]
}

func (g *Gate) setGrant(ctx context.Context, id box.ID, granted grant) error {
	// Each box's changes must reach the store and the map in the same order.
	lock := &g.granting[id[0]]
	lock.Lock()
	defer lock.Unlock()
	if granted == g.grantOf(id) {
		return nil
	}
	if err := g.put(ctx, ownerPrefix+id.String(), record{ID: id, grant: granted}); err != nil {
		return fmt.Errorf("storing its owner: %w", err)
	}
	g.grantsMu.Lock()
	defer g.grantsMu.Unlock()
	g.grants[id] = granted
	return nil
}

// revoked reports whether the token with which a box last connected would be refused now.
func (g *Gate) revoked(id box.ID) bool {
	granted := g.grantOf(id)
	return granted != grant{} && g.checkGrant(granted) != nil
}

// Revoked implements [link.Gate].
func (g *Gate) Revoked(shards box.Shards) (ids []box.ID) {
	g.grantsMu.RLock()
	for id, granted := range g.grants {
		if shards.Has(id.Shard()) && !granted.isGuest() {
			ids = append(ids, id)
		}
	}
	g.grantsMu.RUnlock()
	return slices.DeleteFunc(ids, func(id box.ID) bool { return !g.revoked(id) })
}

// BoxesOf lists the boxes that earn an account credit.
func (g *Gate) BoxesOf(owner string) (ids []box.ID) {
	g.grantsMu.RLock()
	defer g.grantsMu.RUnlock()
	for id, granted := range g.grants {
		if granted.Owner == owner {
			ids = append(ids, id)
		}
	}
	return ids
}

// DisconnectRevoked follows a change to an account. The station already reads nothing
// from the boxes whose tokens that voided; this ends their connections, and has their
// tasks dealt to others. They stay the owner's, who is paid for the work that they did.
func (g *Gate) DisconnectRevoked(ctx context.Context, owner string) error {
	g.banning.Lock()
	g.setBans(g.bans.Load().Boxes) // so that a cell which misses this asks for all that are revoked
	g.banning.Unlock()
	for _, id := range g.BoxesOf(owner) {
		if !g.revoked(id) {
			continue
		}
		if err := g.Disconnect(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// Disown follows an account's deletion. It disconnects its boxes, and keeps them from
// passing to a later account of the same name.
func (g *Gate) Disown(ctx context.Context, owner string) error {
	if err := g.DisconnectRevoked(ctx, owner); err != nil {
		return err
	}
	for _, id := range g.BoxesOf(owner) {
		if err := g.setGrant(ctx, id, grant{DeletedOwner: owner}); err != nil {
			return fmt.Errorf("box %s: %w", id, err)
		}
	}
	return nil
}
