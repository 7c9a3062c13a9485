package tsmux

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"
)

var mirrors = sync.Pool{New: func() any { return new([MaxSectionSize]byte) }}

// CRC returns the CRC-32/MPEG-2 of data. That of an intact section is 0.
//
// It is the mirror image of the IEEE CRC, which processors compute in hardware,
// so mirroring every byte first is faster than any table.
func CRC(data []byte) uint32 {
	mirror := mirrors.Get().(*[MaxSectionSize]byte)
	var sum uint32
	for len(data) > 0 {
		n := min(len(data), len(mirror))
		mirrorBytes(mirror[:n], data[:n])
		sum = crc32.Update(sum, crc32.IEEETable, mirror[:n])
		data = data[n:]
	}
	mirrors.Put(mirror)
	return bits.Reverse32(^sum)
}

func mirrorBytes(dst, src []byte) {
	const odd, pairs, nibbles = 0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F
	i := 0
	for ; i+8 <= len(src); i += 8 {
		word := binary.LittleEndian.Uint64(src[i : i+8])
		word = word>>1&odd | word&odd<<1
		word = word>>2&pairs | word&pairs<<2
		word = word>>4&nibbles | word&nibbles<<4
		binary.LittleEndian.PutUint64(dst[i:i+8], word)
	}
	for ; i < len(src); i++ {
		dst[i] = bits.Reverse8(src[i])
	}
}
