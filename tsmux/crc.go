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
	for ; len(src) >= 32 && len(dst) >= 32; dst, src = dst[32:], src[32:] { // unrolled, and free of bounds checks
		binary.LittleEndian.PutUint64(dst, mirrorWord(src))
		binary.LittleEndian.PutUint64(dst[8:], mirrorWord(src[8:]))
		binary.LittleEndian.PutUint64(dst[16:], mirrorWord(src[16:]))
		binary.LittleEndian.PutUint64(dst[24:], mirrorWord(src[24:]))
	}
	for i, b := range src {
		dst[i] = bits.Reverse8(b)
	}
}

func mirrorWord(src []byte) uint64 {
	const odd, pairs, nibbles = 0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F
	word := binary.LittleEndian.Uint64(src)
	word = word>>1&odd + word&odd<<1
	word = word>>2&pairs + word&pairs<<2
	return word>>4&nibbles | word&nibbles<<4
}
