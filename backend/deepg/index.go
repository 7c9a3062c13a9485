// Package deepg finds the weakest boxes that meet a requirement, so that the
// strong ones stay free for work that needs them.
//
// It follows the DEEPG protocol. A box's attributes are counted in units and
// added up. A heap orders the sums, and under each sum a second heap orders the
// boxes by a primary attribute. A query starts at the sum that it asks for and
// climbs; how far it has to climb is its slack.
package deepg

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"unique"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/minheap"
)

// Index holds boxes under keys of type K. Queries may run at the same time as
// each other, but not as Set or Remove.
type Index[K comparable] struct {
	axes   axes
	sums   minheap.Heap[*tier[K]]
	tiers  map[uint32]*tier[K]
	groups map[uint64]*group[K] // by fingerprint
	seats  map[K]seat[K]
	seed   maphash.Seed
	serial uint64
}

// tier is the attribute heap of the boxes with one sum.
type tier[K comparable] struct {
	sum     uint32
	place   int // in Index.sums
	boxes   int
	ceiling levels // no entry has ever been above it
	entries minheap.Heap[entry[K]]
}

func (t *tier[K]) Before(other *tier[K]) bool { return t.sum < other.sum }
func (t *tier[K]) MovedTo(place int)          { t.place = place }

// entry is what a search needs to rule out a group without following a pointer.
type entry[K comparable] struct {
	levels levels
	arch   unique.Handle[string]
	group  *group[K]
}

func (e entry[K]) MovedTo(place int) { e.group.place = place }

func (e entry[K]) Before(other entry[K]) bool {
	if e.levels[primary] != other.levels[primary] {
		return e.levels[primary] < other.levels[primary]
	}
	return e.group.compare(other.group) < 0
}

// group is the boxes with equal attributes.
type group[K comparable] struct {
	keys        []K
	attributes  *box.Attributes
	tier        *tier[K]
	place       int // in tier.entries
	fingerprint uint64

	primary, total float64 // before rounding
	serial         uint64
}

// compare orders the groups of one tier. The unrounded values make sure that no
// box comes before one that is weaker in every way.
func (g *group[K]) compare(other *group[K]) int {
	return cmp.Or(cmp.Compare(g.primary, other.primary), cmp.Compare(g.total, other.total), cmp.Compare(g.serial, other.serial))
}

type seat[K comparable] struct {
	group *group[K]
	place int // in group.keys
}

// NewIndex returns an empty index that adds up the attributes of scale, at most
// [MaxAttributes]. Inside one sum it orders boxes by the primary one, which
// defaults to cpu or else to the first by name.
func NewIndex[K comparable](scale box.Scale, primary string) (*Index[K], error) {
	axes, err := newAxes(scale, primary)
	if err != nil {
		return nil, err
	}
	return newIndex[K](axes), nil
}

func newIndex[K comparable](axes axes) *Index[K] {
	return &Index[K]{
		axes:   axes,
		tiers:  map[uint32]*tier[K]{},
		groups: map[uint64]*group[K]{},
		seats:  map[K]seat[K]{},
		seed:   maphash.MakeSeed(),
	}
}

// Len returns the number of boxes.
func (x *Index[K]) Len() int { return len(x.seats) }

// Set records that a box has joined or that its attributes have changed, in
// O(log N). The index keeps the attributes, so the caller must not alter them.
func (x *Index[K]) Set(key K, attributes *box.Attributes) {
	old, known := x.seats[key]
	if known && old.group.attributes == attributes {
		return
	}
	g := x.groupFor(attributes)
	if known {
		if old.group == g {
			return
		}
		x.vacate(old)
	}
	x.seats[key] = seat[K]{g, len(g.keys)}
	g.keys = append(g.keys, key)
	g.tier.boxes++
}

// Remove records that a box has left, in O(log N).
func (x *Index[K]) Remove(key K) {
	if old, known := x.seats[key]; known {
		x.vacate(old)
		delete(x.seats, key)
	}
}

func (x *Index[K]) vacate(s seat[K]) {
	g, t := s.group, s.group.tier
	last := len(g.keys) - 1
	if s.place != last {
		g.keys[s.place] = g.keys[last]
		x.seats[g.keys[last]] = s
	}
	g.keys = g.keys[:last]
	t.boxes--
	if last > 0 {
		return
	}
	if x.groups[g.fingerprint] == g {
		delete(x.groups, g.fingerprint)
	}
	t.entries.Remove(g.place)
	if len(t.entries) == 0 {
		x.sums.Remove(t.place)
		delete(x.tiers, t.sum)
	}
}

// groupFor returns the group of boxes with these attributes, new if need be.
// Should two fingerprints collide, equal boxes merely end up in several groups.
func (x *Index[K]) groupFor(a *box.Attributes) *group[K] {
	fingerprint := x.fingerprint(a)
	if g := x.groups[fingerprint]; g != nil && equal(g.attributes, a) {
		return g
	}
	x.serial++
	g := &group[K]{attributes: a, fingerprint: fingerprint, serial: x.serial}
	e := entry[K]{arch: unique.Make(a.Arch), group: g}
	for i, axis := range x.axes {
		value := a.Numbers[axis.name]
		e.levels[i] = axis.level(value)
		g.total += value / axis.unit
		if i == primary {
			g.primary = value
		}
	}
	g.tier = x.tierFor(e.levels.sum())
	g.tier.entries.Push(e)
	for i, level := range e.levels {
		g.tier.ceiling[i] = max(g.tier.ceiling[i], level)
	}
	x.groups[fingerprint] = g
	return g
}

func (x *Index[K]) tierFor(sum uint32) *tier[K] {
	t := x.tiers[sum]
	if t == nil {
		t = &tier[K]{sum: sum}
		x.tiers[sum] = t
		x.sums.Push(t)
	}
	return t
}

// fingerprint hashes what requirements can test, in any order.
func (x *Index[K]) fingerprint(a *box.Attributes) uint64 {
	sum := maphash.String(x.seed, a.Arch)
	for name, value := range a.Numbers {
		sum += maphash.Comparable(x.seed, maphash.String(x.seed, name)^math.Float64bits(value))
	}
	return sum
}

func equal(a, b *box.Attributes) bool {
	return a == b || a.Arch == b.Arch && maps.Equal(a.Numbers, b.Numbers)
}
