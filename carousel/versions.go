package carousel

import (
	"errors"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/oddci/oddci/internal/field"
)

// The saved state is
//
//	"carousel" format:8=1 {kind:8 id:16 revision:16 digest:64} CRC:32
const stateMagic = "carousel\x01"

// versionKey identifies something that has a version on air: its kind, and an id in the low 16 bits.
type versionKey uint32

const (
	keyModule  versionKey = iota << 16 // plus its id
	keyMessage                         // plus the identification of the DSI or a DII
	keyEvent                           // plus its id
	keyTables                          // the AIT and the PMT, which repeats its version
	keyService                         // the PAT, the SDT and the NIT of NewService
)

func (key versionKey) isTree() bool    { return key < keyEvent }
func (key versionKey) isEvent() bool   { return key&^0xFFFF == keyEvent }
func (key versionKey) isTables() bool  { return key == keyTables }
func (key versionKey) isService() bool { return key == keyService }

type version struct {
	revision uint16 // each message carries as many low bits as it has room for
	digest   uint64
}

// versions keeps every key ever used, so that a module id that is used again
// continues from its last version.
type versions map[versionKey]version

// assign returns the revision for content with the given digest. It is the next one if the content has changed.
func (v versions) assign(key versionKey, digest uint64) uint16 {
	last, used := v[key]
	if used && last.digest != digest {
		last.revision++
	}
	v[key] = version{last.revision, digest}
	return last.revision
}

func (v versions) encode() []byte {
	w := field.Writer(stateMagic)
	for _, key := range slices.Sorted(maps.Keys(v)) {
		w = w.U8(uint8(key >> 16)).U16(uint16(key)).U16(v[key].revision).U64(v[key].digest)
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
		key := versionKey(r.U8())<<16 | versionKey(r.U16())
		v[key] = version{r.U16(), r.U64()}
	}
	if sum := r.U32(); r.Short() || sum != crc32.ChecksumIEEE(state[:len(state)-crc32.Size]) {
		return nil, errors.New("the saved carousel state is damaged: restore it, or delete it to start the versions afresh")
	}
	return v, nil
}
