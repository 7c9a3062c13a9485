package carousel

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
)

const (
	// DVB's bound for a module of several objects, before compression.
	maxSharedSize = 65536
	// Packing is first fit, over this many of the latest modules.
	packingWindow = 16

	// The bytes of a module's entry in a DII.
	plainListing      = dsmcc.ModuleOverhead + 21
	compressedListing = plainListing + 7
)

// class is what objects must have in common to share a module. Directories are
// kept apart from files, because they change and repeat at other times.
type class struct {
	directories, alone bool
	interval           time.Duration
}

func (o *object) class() class {
	return class{o.kind.IsDirectory(), o.Alone, o.Interval}
}

func (m *module) accepts(o *object) bool {
	return len(m.objects) == 0 || !m.class.alone && m.size+o.size <= maxSharedSize
}

func (m *module) add(o *object) {
	m.objects, m.size, o.module = append(m.objects, o), m.size+o.size, m
}

// assignKeys derives keys from paths, so that they survive a restart and a
// receiver with an outdated directory does not mistake one file for another.
func assignKeys(objects []*object, before tree) {
	taken := map[uint32]bool{}
	var added []*object
	for _, o := range objects {
		if old := before[o.Path]; old != nil {
			o.key, taken[old.key] = old.key, true
		} else {
			added = append(added, o)
		}
	}
	for _, o := range added {
		o.key = uint32(xxhash.Sum64String(o.Path))
		for taken[o.key] {
			o.key++
		}
		taken[o.key] = true
	}
}

// keepModules leaves each object in the module where it was, as long as it
// fits. It returns those modules and the objects that need a new place.
func keepModules(objects []*object, before tree) (map[uint16]*module, []*object) {
	modules := map[uint16]*module{}
	// Objects that grew come last, so that they move out and unchanged ones stay.
	for _, grown := range []bool{false, true} {
		for _, o := range objects {
			old := before[o.Path]
			if old == nil || old.class() != o.class() || (o.size > old.size) != grown {
				continue
			}
			id := old.module.id
			if modules[id] == nil {
				modules[id] = &module{id: id, dii: old.module.dii, class: o.class()}
			}
			if modules[id].accepts(o) {
				modules[id].add(o)
			}
		}
	}
	return modules, slices.DeleteFunc(slices.Clone(objects), func(o *object) bool { return o.module != nil })
}

// pack puts the objects, sorted by path, into modules and returns those by id.
func pack(objects []*object, before tree) ([]*module, error) {
	modules, unplaced := keepModules(objects, before)
	open := map[class][]*module{}
	for _, id := range slices.Sorted(maps.Keys(modules)) {
		open[modules[id].class] = append(open[modules[id].class], modules[id])
	}
	var id uint16 = 1
	for _, o := range unplaced {
		recent := open[o.class()]
		recent = recent[max(0, len(recent)-packingWindow):]
		if i := slices.IndexFunc(recent, func(m *module) bool { return m.accepts(o) }); i >= 0 {
			recent[i].add(o)
			continue
		}
		for modules[id] != nil {
			id++
		}
		if id > maxModuleID {
			return nil, treeErrorf(o.Path, "no module is left for it, and a carousel has at most %d: send fewer files", maxModuleID)
		}
		modules[id] = &module{id: id, class: o.class()}
		modules[id].add(o)
		if o.size < maxSharedSize {
			open[o.class()] = append(open[o.class()], modules[id])
		}
	}
	for _, m := range modules {
		slices.SortFunc(m.objects, byPath)
	}
	return slices.SortedFunc(maps.Values(modules), func(a, b *module) int { return cmp.Compare(a.id, b.id) }), nil
}

// assignDIIs keeps each module in its DII while that has room and its block size. It uses
// as few DIIs as it can, because simple receivers follow only one.
func assignDIIs(modules []*module, room int) {
	used, blockSizes := map[uint16]int{}, map[uint16]int{}
	fits := func(m *module, dii uint16) bool {
		return used[dii] == 0 || blockSizes[dii] == m.blockSize && used[dii]+m.listingSize() <= room
	}
	put := func(m *module, dii uint16) {
		m.dii, blockSizes[dii] = dii, m.blockSize
		used[dii] += m.listingSize()
	}
	var unplaced []*module
	for _, m := range modules {
		if m.dii != 0 && fits(m, m.dii) {
			put(m, m.dii)
		} else {
			unplaced = append(unplaced, m)
		}
	}
	latest := map[int]uint16{} // by block size
	for _, m := range unplaced {
		dii := max(latest[m.blockSize], 1)
		for !fits(m, dii) {
			dii++
		}
		put(m, dii)
		latest[m.blockSize] = dii
	}
}

// listingSize assumes that a directory module is compressed, since it is encoded only later.
func (m *module) listingSize() int {
	if m.class.directories || m.compressed {
		return compressedListing
	}
	return plainListing
}
