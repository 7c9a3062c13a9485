package tsmux

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"
)

var reflectBuffers = sync.Pool{New: func() any { return new([MaxSectionSize]byte) }}

// CRC returns the CRC-32/MPEG-2 of data. That of an intact section is 0.
//
// It is the IEEE CRC without bit reflection. Processors compute the reflected one in
// hardware, so reversing the bits of every byte first is faster than any table.
func CRC(data []byte) uint32 {
	reflected := reflectBuffers.Get().(*[MaxSectionSize]byte)
	var sum uint32
	for len(data) > 0 {
		n := min(len(data), len(reflected))
		reflectBytes(reflected[:n], data[:n])
		sum = crc32.Update(sum, crc32.IEEETable, reflected[:n])
		data = data[n:]
	}
	reflectBuffers.Put(reflected)
	return bits.Reverse32(^sum)
}

func reflectBytes(dst, src []byte) {
	done := reflectVectors(dst, src)
	dst, src = dst[done:], src[done:]
	for ; len(src) >= 32 && len(dst) >= 32; dst, src = dst[32:], src[32:] { // unrolled, and free of bounds checks
		binary.LittleEndian.PutUint64(dst, reflectWord(src))
		binary.LittleEndian.PutUint64(dst[8:], reflectWord(src[8:]))
		binary.LittleEndian.PutUint64(dst[16:], reflectWord(src[16:]))
		binary.LittleEndian.PutUint64(dst[24:], reflectWord(src[24:]))
	}
	for i, b := range src {
		dst[i] = bits.Reverse8(b)
	}
}

func reflectWord(src []byte) uint64 {
	const odd, pairs, nibbles = 0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F
	word := binary.LittleEndian.Uint64(src)
	word = word>>1&odd + word&odd<<1
	word = word>>2&pairs + word&pairs<<2
	return word>>4&nibbles | word&nibbles<<4
}
