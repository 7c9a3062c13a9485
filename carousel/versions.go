package carousel

import (
	"errors"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/oddci/oddci/internal/field"
)

const stateMagic = "carousel\x01" // ends in the format's version

// slot names something that has a version on air.
type slot uint32

const (
	slotModule  slot = iota << 16 // plus its id
	slotMessage                   // plus the identification of the DSI or a DII
	slotEvent                     // plus its id
	slotTables                    // the AIT and the PMT, which repeats its version
)

func (s slot) isTree() bool   { return s < slotEvent }
func (s slot) isEvent() bool  { return s&^0xFFFF == slotEvent }
func (s slot) isTables() bool { return s == slotTables }

type version struct {
	revision uint16 // of which the wire takes as many low bits as it has room for
	digest   uint64
}

// versions remembers every slot ever used, so that a module id that comes back
// continues where it stopped.
type versions map[slot]version

// stamp returns the slot's revision for content with the given digest.
func (v versions) stamp(s slot, digest uint64) uint16 {
	last, used := v[s]
	if used && last.digest != digest {
		last.revision++
	}
	v[s] = version{last.revision, digest}
	return last.revision
}

func (v versions) encode() []byte {
	w := field.Writer(stateMagic)
	for _, s := range slices.Sorted(maps.Keys(v)) {
		w = w.U8(uint8(s >> 16)).U16(uint16(s)).U16(v[s].revision).U64(v[s].digest)
	}
	return w.U32(crc32.ChecksumIEEE(w))
}

func decodeVersions(state []byte) (versions, error) {
	v := versions{}
	if len(state) == 0 {
		return v, nil
	}
	r := field.NewReader(state)
	if string(r.Bytes(uint32(len(stateMagic)))) != stateMagic {
		return nil, errors.New("the saved carousel state is of an unknown format: restore it, or delete it to start the versions afresh")
	}
	for r.Len() > crc32.Size {
		s := slot(r.U8())<<16 | slot(r.U16())
		v[s] = version{r.U16(), r.U64()}
	}
	if sum := r.U32(); r.Short() || sum != crc32.ChecksumIEEE(state[:len(state)-crc32.Size]) {
		return nil, errors.New("the saved carousel state is damaged: restore it, or delete it to start the versions afresh")
	}
	return v, nil
}
