package census

import (
	"hash/maphash"

	"github.com/oddci/oddci/box"
)

// index finds a box's place in the census. It is a hash table with linear probing
// that leaves the ids in the entries: among millions of boxes a lookup is all cache
// misses, and this takes two where a map takes five, in a third of the memory.
type index struct {
	seed  maphash.Seed // secret, since a box can choose its id by trying keys
	cells []cell
	used  int
}

type cell struct {
	hash  uint32 // zero in a free cell
	place uint32
}

func newIndex(room int) index {
	return index{seed: maphash.MakeSeed(), cells: make([]cell, room*3/2+8)}
}

// find returns the place of a box among boxes.
func (x *index) find(id box.ID, boxes []entry) (place uint32, known bool) {
	hash := x.hashOf(id)
	for i := x.home(hash); x.cells[i].hash != 0; i = x.after(i) {
		if c := x.cells[i]; c.hash == hash && boxes[c.place].id == id {
			return c.place, true
		}
	}
	return 0, false
}

// add enters a box that is not there yet.
func (x *index) add(id box.ID, place uint32) {
	if x.used++; x.used > len(x.cells)*3/4 {
		old := x.cells
		x.cells = make([]cell, 2*len(old))
		for _, c := range old {
			if c.hash != 0 {
				x.put(c)
			}
		}
	}
	x.put(cell{x.hashOf(id), place})
}

func (x *index) move(id box.ID, from, to uint32) { x.cells[x.cellOf(id, from)].place = to }

// remove closes the gap with the later cells that had to probe past it.
func (x *index) remove(id box.ID, place uint32) {
	gap := x.cellOf(id, place)
	for i := x.after(gap); x.cells[i].hash != 0; i = x.after(i) {
		if x.steps(x.home(x.cells[i].hash), i) >= x.steps(gap, i) {
			x.cells[gap], gap = x.cells[i], i
		}
	}
	x.cells[gap] = cell{}
	x.used--
}

func (x *index) put(c cell) {
	i := x.home(c.hash)
	for x.cells[i].hash != 0 {
		i = x.after(i)
	}
	x.cells[i] = c
}

func (x *index) cellOf(id box.ID, place uint32) int {
	wanted := cell{x.hashOf(id), place}
	i := x.home(wanted.hash)
	for x.cells[i] != wanted {
		i = x.after(i)
	}
	return i
}

func (x *index) hashOf(id box.ID) uint32 { return uint32(maphash.Comparable(x.seed, id)) | 1 }

func (x *index) home(hash uint32) int { return int(uint64(hash) * uint64(len(x.cells)) >> 32) }

func (x *index) after(i int) int {
	if i+1 == len(x.cells) {
		return 0
	}
	return i + 1
}

func (x *index) steps(from, to int) int { return (to - from + len(x.cells)) % len(x.cells) }
