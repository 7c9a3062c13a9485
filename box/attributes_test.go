package box_test

import (
	"testing"

	"github.com/oddci/oddci/box"
)

// Station and box work this out apart, and must agree.
func TestLevel(t *testing.T) {
	for _, c := range []struct {
		value, unit float64
		want        uint32
	}{{511, 64, 7}, {512, 64, 8}, {-1, 1, 0}, {1e300, 1, 1 << 24}, {0, 0, 0}, {1, 0, 1 << 24}} {
		if got := box.Level(c.value, c.unit); got != c.want {
			t.Errorf("%v in units of %v is %d, want %d", c.value, c.unit, got, c.want)
		}
	}
}
