package wire

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"

	"github.com/oddci/oddci/box"
)

const (
	// MaxAddresses is how many servers one cell names.
	MaxAddresses = 32
	// MaxAddress is the length of the longest.
	MaxAddress = 255

	maxCellBytes = box.ShardCount * (MaxAddresses*(MaxAddress+4) + 16)
	// A shorter list gains nothing from compression.
	deflateFrom = 256
)

// Cell tells the boxes of some shards where they report.
type Cell struct {
	Shards    box.Shards
	Census    uint64 // changes when the cell starts to count them from nothing
	Addresses []string
}

// CellOf returns where a shard's boxes report. If closed, nobody counts them: they leave
// their instances, and join none.
func (c *Control) CellOf(shard int) (cell Cell, closed bool) {
	for _, cell := range c.Cells {
		if cell.Shards.Has(shard) {
			return cell, len(cell.Addresses) == 0
		}
	}
	return Cell{box.AllShards, c.Census, c.Addresses}, false
}

// AppendCells encodes a control file's cells. Each address is written as its difference from
// the one before, so that numbered servers repeat a few bytes, which compress to almost nothing.
func AppendCells(dst []byte, cells []Cell) []byte {
	var list []byte
	var before Cell
	address := ""
	for _, cell := range cells {
		list = appendAmounts(list, cell.Shards.First-before.Shards.End, cell.Shards.Len())
		list = append(binary.AppendVarint(list, int64(cell.Census-before.Census)), uint8(len(cell.Addresses)))
		for _, next := range cell.Addresses {
			list, address = appendDifference(list, address, next), next
		}
		before = cell
	}
	if len(list) < deflateFrom {
		return appendBytes(appendFlag(dst, false), list)
	}
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestCompression) // only a wrong level fails, and a buffer takes every write
	_, _ = w.Write(list)
	_ = w.Close()
	return appendBytes(appendFlag(dst, true), packed.Bytes())
}

func appendDifference(dst []byte, before, next string) []byte {
	head, tail, shorter := 0, 0, min(len(before), len(next))
	for head < shorter && before[head] == next[head] {
		head++
	}
	for head+tail < shorter && before[len(before)-1-tail] == next[len(next)-1-tail] {
		tail++
	}
	return appendBytes(appendAmounts(dst, head, tail), next[head:len(next)-tail])
}

// cells reads what [AppendCells] wrote.
//
//	deflated:flag <{gap* shards* census_change* n×{head* tail* <middle>}}…>
func (d *decoder) cells() (cells []Cell) {
	deflated, list := d.flag(), decoder{rest: d.bytes()}
	if deflated {
		var err error
		list.rest, err = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(list.rest)), maxCellBytes))
		list.bad = err != nil
	}
	var cell Cell
	address := ""
	for len(list.rest) > 0 && len(cells) < box.ShardCount {
		first := cell.Shards.End + int(list.atMost(int64(box.ShardCount-cell.Shards.End)))
		cell = Cell{Shards: box.Shards{First: first, End: first + int(list.atMost(int64(box.ShardCount-first)))}, Census: cell.Census + uint64(list.varint())}
		for range list.uint8() {
			head := int(list.atMost(int64(len(address))))
			tail := int(list.atMost(int64(len(address) - head)))
			address = address[:head] + string(list.bytesAtMost(MaxAddress-head-tail)) + address[len(address)-tail:]
			cell.Addresses = append(cell.Addresses, address)
		}
		cells = append(cells, cell)
	}
	if list.bad {
		d.fail()
	}
	return cells
}

// varint reads a signed number, in zigzag form.
func (d *decoder) varint() int64 {
	n := d.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}
