package monitor

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/wire"
)

// ErrAltered marks a file that does not have the digest which the station signed.
var ErrAltered = errors.New("its digest is not the one that the station signed")

type loadKey struct {
	platform   box.Platform
	code, data box.Digest
}

// load is a program that some box wants.
type load struct {
	program  box.Program // zero until its code and data are held
	received bool        // with all its pieces
	ready    bool

	layers    []layered.Layer // of its manifests
	reserved  bool            // the cache has room for them
	reserveAt time.Time       // of the next attempt
	lacking   map[box.Digest]bool
}

// Missing lists the blobs and pieces that boxes are waiting for, by carousel path. The map is read-only.
func (g *Group) Missing() map[string]box.Digest {
	if g.missing != nil {
		return g.missing
	}
	g.missing = map[string]box.Digest{}
	for key, l := range g.loads {
		for _, digest := range []box.Digest{key.code, key.data} {
			if !g.holds(digest) {
				g.missing[wire.ImagePath(digest)] = digest
			}
		}
		for digest := range l.lacking {
			g.missing[wire.ImagePath(digest)] = digest
		}
	}
	return g.missing
}

// HearBlob takes a file that [Group.Missing] listed. A piece goes to the cache, and any other stays in memory.
func (g *Group) HearBlob(path string, content []byte) error {
	digest, wanted := g.Missing()[path]
	if !wanted {
		return nil
	}
	blob := box.NewBlob(content)
	if blob.Digest != digest {
		return ErrAltered
	}
	if err := g.keepPiece(blob); err != nil {
		return err
	}
	g.missing = nil
	for key, l := range g.loads {
		if key.code == digest || key.data == digest {
			g.blobs[digest] = blob
		}
		g.assemble(key, l)
	}
	return nil
}

// Prepared says that the sandbox is ready to run a program.
func (g *Group) Prepared(now time.Time, program box.Program) {
	g.now = now
	if l := g.loads[loadKey{program.Platform, program.Code.Digest, program.Data.Digest}]; l != nil && l.received {
		l.ready = true
		g.decideAll()
	}
}

func (g *Group) holds(digest box.Digest) bool {
	_, held := g.blobs[digest]
	return held || digest.IsZero()
}

func (g *Group) keyFor(order *wire.Order, m *monitor) loadKey {
	platform, _ := order.Image.PlatformFor(g.models[m.model].attributes)
	return loadKey{platform, order.Image.Programs[platform], order.Image.Data}
}

func (g *Group) loadFor(order *wire.Order, m *monitor) *load {
	key := g.keyFor(order, m)
	l := g.loads[key]
	if l == nil {
		l = &load{}
		g.loads[key], g.missing = l, nil
		g.assemble(key, l)
	}
	return l
}

// assemble hands a program to the sandbox once all of it has arrived.
func (g *Group) assemble(key loadKey, l *load) {
	if l.received || !g.holds(key.code) || !g.holds(key.data) {
		return
	}
	if l.program.Platform == "" {
		l.program = box.Program{Platform: key.platform, Code: g.blobs[key.code], Data: g.blobs[key.data]}
		g.readManifests(l)
	}
	if len(l.layers) == 0 || l.reserved && len(l.lacking) == 0 {
		l.received = true
		g.config.Prepare(l.program)
	}
}

// prefetch has a working box fetch the images that are aired ahead of their
// wakeup. An idle box spends no memory on them.
func (g *Group) prefetch(m *monitor) {
	for i := range g.control.Orders {
		if order := &g.control.Orders[i]; order.Upcoming && order.Suits(g.models[m.model].attributes) {
			g.loadFor(order, m)
		}
	}
}

func (g *Group) dropUnlisted() {
	listed := map[box.Digest]bool{{}: true}
	for i := range g.control.Orders {
		for _, digest := range g.control.Orders[i].Image.Digests() {
			listed[digest] = true
		}
	}
	for id, resets := range g.resets {
		g.resets[id] = slices.DeleteFunc(resets, func(reset wire.Reset) bool { return g.control.Order(reset.Instance) == nil })
		if len(g.resets[id]) == 0 {
			delete(g.resets, id)
		}
	}
	maps.DeleteFunc(g.blobs, func(digest box.Digest, _ box.Blob) bool { return !listed[digest] })
	for key, l := range g.loads {
		if !listed[key.code] || !listed[key.data] {
			g.release(l)
			delete(g.loads, key)
		}
	}
	g.missing = nil
}
