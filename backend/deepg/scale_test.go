package deepg

import (
	"math"
	"testing"
)

func TestNOPFollowsTheRecursion(t *testing.T) {
	for k := 2; k <= 6; k++ {
		var total int64
		for sum := range 30 {
			if total += nop(sum, k-1); nop(sum, k) != total {
				t.Fatalf("NOP(%d, %d) = %d, want %d", sum, k, nop(sum, k), total)
			}
		}
	}
	for _, c := range [][3]int64{{4, 3, 15}, {12, 3, 91}, {15, 4, 816}, {9, 1, 1}, {9, 0, 0}, {1 << 27, 8, math.MaxInt64}} {
		if got := nop(int(c[0]), int(c[1])); got != c[2] {
			t.Errorf("NOP(%d, %d) = %d, want %d", c[0], c[1], got, c[2])
		}
	}
}
