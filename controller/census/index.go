package census

import (
	"hash/maphash"

	"github.com/oddci/oddci/box"
)

// index finds a box's position in the census. It is a hash table with linear probing
// that leaves the ids in the entries: among millions of boxes a lookup is all cache
// misses, and this takes two where a map takes five, in a third of the memory.
type index struct {
	seed    maphash.Seed // secret, since a box can choose its id by trying keys
	buckets []bucket
	used    int
}

type bucket struct {
	hash     uint32 // zero in a free bucket
	position uint32
}

func newIndex(capacity int) index {
	return index{seed: maphash.MakeSeed(), buckets: make([]bucket, capacity*3/2+8)}
}

// find returns the position of a box among boxes.
func (x *index) find(id box.ID, boxes []entry) (position uint32, known bool) {
	hash := x.hashOf(id)
	for i := x.home(hash); x.buckets[i].hash != 0; i = x.after(i) {
		if c := x.buckets[i]; c.hash == hash && boxes[c.position].id == id {
			return c.position, true
		}
	}
	return 0, false
}

// add enters a box that is not there yet.
func (x *index) add(id box.ID, position uint32) {
	x.used++
	if x.used > len(x.buckets)*3/4 {
		old := x.buckets
		x.buckets = make([]bucket, 2*len(old))
		for _, c := range old {
			if c.hash != 0 {
				x.put(c)
			}
		}
	}
	x.put(bucket{x.hashOf(id), position})
}

func (x *index) move(id box.ID, from, to uint32) { x.buckets[x.bucketOf(id, from)].position = to }

// remove closes the gap with the later buckets that had to probe past it.
func (x *index) remove(id box.ID, position uint32) {
	gap := x.bucketOf(id, position)
	for i := x.after(gap); x.buckets[i].hash != 0; i = x.after(i) {
		if x.steps(x.home(x.buckets[i].hash), i) >= x.steps(gap, i) {
			x.buckets[gap], gap = x.buckets[i], i
		}
	}
	x.buckets[gap] = bucket{}
	x.used--
}

func (x *index) put(c bucket) {
	i := x.home(c.hash)
	for x.buckets[i].hash != 0 {
		i = x.after(i)
	}
	x.buckets[i] = c
}

func (x *index) bucketOf(id box.ID, position uint32) int {
	wanted := bucket{x.hashOf(id), position}
	i := x.home(wanted.hash)
	for x.buckets[i] != wanted {
		i = x.after(i)
	}
	return i
}

func (x *index) hashOf(id box.ID) uint32 { return uint32(maphash.Comparable(x.seed, id)) | 1 }

func (x *index) home(hash uint32) int { return int(uint64(hash) * uint64(len(x.buckets)) >> 32) }

func (x *index) after(i int) int {
	if i+1 == len(x.buckets) {
		return 0
	}
	return i + 1
}

func (x *index) steps(from, to int) int { return (to - from + len(x.buckets)) % len(x.buckets) }
