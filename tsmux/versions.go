package tsmux

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/internal/field"
)

// The saved versions are
//
//	"tables" format:8=1 {table_id:8 program:16 extension:16 version:8 digest:64} CRC:32
const versionsMagic = "tables\x01"

const (
	versionCount = 32
	noVersion    = -1
)

// TableKey names a table that has a version. An AIT also needs its program.
type TableKey struct {
	TableID            uint8
	Program, Extension uint16
}

// TableVersions gives a table the next version whenever its content differs from the last.
// The zero value is ready, and its methods may be called from any goroutine.
type TableVersions struct {
	mutex  sync.Mutex
	tables map[TableKey]tableVersion
}

type tableVersion struct {
	version uint8
	digest  uint64
}

// Encode returns a table's sections with its version, which is first for a new table.
func (v *TableVersions) Encode(key TableKey, first uint8, encode func(version uint8) ([]Section, error)) ([]Section, error) {
	return v.encodeUnlike(key, first, noVersion, encode)
}

// encodeUnlike never uses the version of the input's table, so that receivers also notice
// when the inserter is bypassed.
func (v *TableVersions) encodeUnlike(key TableKey, first uint8, input int, encode func(uint8) ([]Section, error)) ([]Section, error) {
	unversioned, err := encode(0)
	if err != nil {
		return nil, err
	}
	digest := xxhash.Sum64(slices.Concat(unversioned...))
	v.mutex.Lock()
	defer v.mutex.Unlock()
	table, known := v.tables[key]
	if !known {
		table.version = first
	} else if table.digest != digest {
		table.version++
	}
	if int(table.version%versionCount) == input {
		table.version++
	}
	if v.tables == nil {
		v.tables = map[TableKey]tableVersion{}
	}
	v.tables[key] = tableVersion{table.version % versionCount, digest}
	return encode(table.version % versionCount)
}

// Clone returns a copy, on which a change can be tried.
func (v *TableVersions) Clone() *TableVersions {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return &TableVersions{tables: maps.Clone(v.tables)}
}

// State returns the versions, for [RestoreTableVersions] after a restart.
func (v *TableVersions) State() []byte {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	w := field.Writer(versionsMagic)
	for _, key := range slices.SortedFunc(maps.Keys(v.tables), func(a, b TableKey) int {
		return cmp.Or(cmp.Compare(a.TableID, b.TableID), cmp.Compare(a.Program, b.Program), cmp.Compare(a.Extension, b.Extension))
	}) {
		w = w.U8(key.TableID).U16(key.Program).U16(key.Extension).U8(v.tables[key].version).U64(v.tables[key].digest)
	}
	return w.U32(CRC(w))
}

// RestoreTableVersions reads a [TableVersions.State]. An empty one holds no table.
func RestoreTableVersions(state []byte) (*TableVersions, error) {
	v := &TableVersions{tables: map[TableKey]tableVersion{}}
	if len(state) == 0 {
		return v, nil
	}
	r := field.NewReader(state)
	magic := string(r.Bytes(uint32(len(versionsMagic))))
	for r.Len() > crcSize {
		key := TableKey{r.U8(), r.U16(), r.U16()}
		v.tables[key] = tableVersion{r.U8(), r.U64()}
	}
	if magic != versionsMagic || r.Short() || CRC(state) != 0 {
		return nil, errors.New("the saved table versions are damaged: restore them, or delete them to start afresh")
	}
	return v, nil
}
