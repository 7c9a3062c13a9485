package tsmux_test

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

// The field of EN 300 744, 4.3.2, by logarithms.
var exponents, logarithms = func() (exp [510]byte, log [256]int) {
	for i, x := 0, 1; i < len(exp); i++ {
		exp[i], log[x] = byte(x), i%255
		if x <<= 1; x > 0xFF {
			x ^= 0x11D
		}
	}
	return exp, log
}()

func times(a byte, power int) byte {
	if a == 0 {
		return 0
	}
	return exponents[logarithms[a]+power]
}

// isCodeword reports whether the frame, as a polynomial, has the roots α⁰ to αⁿ⁻¹.
func isCodeword(frame []byte, n int) bool {
	for root := range n {
		var sum byte
		for _, b := range frame {
			sum = times(sum, root) ^ b
		}
		if sum != 0 {
			return false
		}
	}
	return true
}

// protect sets a frame's last n bytes by long division.
func protect(frame []byte, n int) {
	generator := []byte{1}
	for root := range n {
		next := append(slices.Clone(generator), 0)
		for i, c := range generator {
			next[i+1] ^= times(c, root)
		}
		generator = next
	}
	rest := slices.Clone(frame)
	for i := range len(frame) - n {
		for j := n; j >= 0 && rest[i] != 0; j-- {
			rest[i+j] ^= times(generator[j], logarithms[rest[i]])
		}
	}
	copy(frame[len(frame)-n:], rest[len(frame)-n:])
}

func TestChangedPacketsGetFreshParity(t *testing.T) {
	plain := record(newChannel(tvPMT()).Mux, 1200*time.Millisecond)
	for _, n := range []int{16, 8} {
		input := reframe(plain, 204, func(_ int, _ *tsmux.Packet, b []byte) { b[1] = byte(16-n) << 2 })
		for frame := range slices.Chunk(input, 204) {
			protect(frame, n)
		}
		inserted, _, err := insert(input, tsmux.InsertConfig{})
		testenv.Check(t, err)
		looped := testenv.Must(io.ReadAll(io.LimitReader(tsmux.NewReplay(bytes.NewReader(input), tsmux.ReplayConfig{Loop: true}), int64(2*len(input)))))
		for name, output := range map[string][]byte{"inserted": inserted, "looped": looped[len(input):]} {
			broken := slices.IndexFunc(slices.Collect(slices.Chunk(output, 204)), func(frame []byte) bool { return !isCodeword(frame, n) })
			if broken >= 0 || bytes.Equal(input, output) {
				t.Errorf("%s, with %d bytes of parity: packet %d is no codeword", name, n, broken)
			}
		}
	}
}
