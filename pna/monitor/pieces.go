package monitor

import (
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/wire"
)

// PieceCache is where a group keeps the pieces of images. Package piececache has one on disk.
type PieceCache interface {
	Capacity() int64 // in bytes; it does not change
	Reserve([]layered.Layer) error
	Release([]layered.Layer)
	Has(layered.Piece) bool
	Put(box.Blob) error
	Load(box.Digest) ([]byte, error)
	NewSpill() carousel.Spill
}

// A box that finds no room for its image tries again this often.
const reserveEvery = time.Second

// LayersOf returns the layers of a program's manifests. The sandbox reports one that is malformed.
func LayersOf(program box.Program) (layers []layered.Layer) {
	for _, blob := range []box.Blob{program.Code, program.Data} {
		if manifest, err := layered.Parse(blob.Bytes); err == nil {
			layers = append(layers, manifest.Layers...)
		}
	}
	return layers
}

// withCache adds the cache to what a box reports, unless its owner has given a number.
func (g *Group) withCache(attributes *box.Attributes) *box.Attributes {
	if g.config.Pieces == nil || len(attributes.Numbers) >= wire.MaxNumbers {
		return attributes
	}
	offered := *attributes
	offered.Numbers = map[string]float64{box.ImageCache: float64(g.config.Pieces.Capacity() >> 20)}
	maps.Copy(offered.Numbers, attributes.Numbers)
	return &offered
}

// RecheckPieces has boxes fetch again the pieces that the cache has lost. Busy ones are loading until then.
func (g *Group) RecheckPieces(now time.Time) {
	g.now = now
	for _, l := range g.loads {
		if l.reserved {
			g.findLacking(l)
		}
	}
	for i := range g.monitors {
		if m := &g.monitors[i]; m.state == box.Busy && !g.loadFor(g.control.Order(m.instance), m).ready {
			g.move(i, box.Loading)
		}
	}
}

func (g *Group) readManifests(l *load) {
	if g.config.Pieces == nil {
		return
	}
	l.layers = LayersOf(l.program)
	if len(l.layers) > 0 {
		l.program.Pieces = g.config.Pieces.Load
		_ = g.reserve(l) // reserveForMembers tries again, and reports it
	}
}

func (g *Group) reserve(l *load) error {
	if err := g.config.Pieces.Reserve(l.layers); err != nil {
		return err
	}
	l.reserved, l.lacking = true, map[box.Digest]bool{}
	g.findLacking(l)
	return nil
}

func (g *Group) release(l *load) {
	if l.reserved {
		g.config.Pieces.Release(l.layers)
		l.reserved, l.received, l.ready, l.lacking, g.missing = false, false, false, nil, nil
	}
}

func (g *Group) findLacking(l *load) {
	for _, layer := range l.layers {
		for _, piece := range layer.Pieces {
			if !g.config.Pieces.Has(piece) {
				l.lacking[piece.Digest], l.received, l.ready, g.missing = true, false, false, nil
			}
		}
	}
}

// keepPiece stores a piece for the programs that lack it, if there are any.
func (g *Group) keepPiece(piece box.Blob) error {
	for key, l := range g.loads {
		if !l.lacking[piece.Digest] {
			continue
		}
		if err := g.config.Pieces.Put(piece); err != nil {
			if g.hasMember(key) {
				g.config.CacheFailed(l.program, err)
			}
			return err
		}
		delete(l.lacking, piece.Digest)
	}
	return nil
}

// reserveForMembers finds room for the images that woken boxes are waiting for. They
// displace those that were only fetched ahead, or whose boxes have left.
func (g *Group) reserveForMembers() {
	for key, l := range g.loads {
		if len(l.layers) == 0 || l.reserved || g.now.Before(l.reserveAt) {
			continue
		}
		l.reserveAt = g.now.Add(reserveEvery)
		if !g.hasMember(key) {
			continue
		}
		for otherKey, other := range g.loads {
			if other.reserved && !g.hasMember(otherKey) {
				g.release(other)
			}
		}
		if err := g.reserve(l); err != nil {
			g.config.CacheFailed(l.program, err)
		}
		g.assemble(key, l)
	}
}

func (g *Group) hasMember(key loadKey) bool {
	return slices.ContainsFunc(g.monitors, func(m monitor) bool {
		return m.state.Member() && g.keyFor(g.control.Order(m.instance), &m) == key
	})
}
