package tsmux

import (
	"bytes"
	"encoding/binary"
	"sync"
)

// The trailer of a 204-byte packet may hold Reed-Solomon parity, over GF(256) with the
// polynomial 0x11D and roots from α⁰ on:
//
//	DVB (EN 300 744, 4.3.2):   packet:188 parity:16
//	ISDB-T broadcast streams:  packet:188 information:8 parity:8
var trailerCodes = sync.OnceValue(func() [2]*trailerCode { return [2]*trailerCode{newTrailerCode(16), newTrailerCode(8)} })

// trailerCode divides by the generator polynomial in a shift register of two words.
type trailerCode struct {
	size     int
	feedback [256][2]uint64
}

func newTrailerCode(size int) *trailerCode {
	generator, root := []byte{1}, byte(1)
	for range size {
		generator = append(generator, 0)
		for i := len(generator) - 1; i > 0; i-- {
			generator[i] ^= multiplyGF(generator[i-1], root)
		}
		root = multiplyGF(root, 2)
	}
	code := &trailerCode{size: size}
	for value := range code.feedback {
		var row [16]byte
		for i, coefficient := range generator[1:] {
			row[i] = multiplyGF(coefficient, byte(value))
		}
		code.feedback[value] = [2]uint64{binary.BigEndian.Uint64(row[:]), binary.BigEndian.Uint64(row[8:])}
	}
	return code
}

func multiplyGF(a, b byte) (product byte) {
	for ; b != 0; b >>= 1 {
		product ^= a * (b & 1)
		a = a<<1 ^ 0x1D*(a>>7)
	}
	return product
}

func (c *trailerCode) parity(frame []byte) (parity [16]byte) {
	var high, low uint64
	for _, b := range frame[:len(frame)-c.size] {
		row := &c.feedback[b^byte(high>>56)]
		high, low = (high<<8|low>>56)^row[0], low<<8^row[1]
	}
	binary.BigEndian.PutUint64(parity[:], high)
	binary.BigEndian.PutUint64(parity[8:], low)
	return parity
}

// updateTrailer recomputes the parity of an edited frame, if the original had valid parity.
// Any other trailer is the modulator's business, and stays.
func updateTrailer(frame []byte, original *[sizeWithTrailer]byte) {
	if bytes.Equal(frame, original[:]) {
		return
	}
	for _, code := range trailerCodes() {
		start := sizeWithTrailer - code.size
		if was := code.parity(original[:]); bytes.Equal(was[:code.size], original[start:]) {
			now := code.parity(frame)
			copy(frame[start:], now[:])
			return
		}
	}
}
