package box

import (
	"math"
	"testing"
)

func TestConsecutiveSeedsHaveDistinctShortOnes(t *testing.T) {
	seen, upper := map[uint32]bool{}, 0
	const tasks = 200_000 // random 30-bit numbers would collide about 19 times
	first := Seed(math.MaxUint64 - tasks/2)
	for i := range Seed(tasks) {
		short := (first + i).Short()
		if seen[short] || short >= 1<<30 {
			t.Fatalf("task %d has the short seed %d", i, short)
		}
		seen[short] = true
		upper += int(short >> 29)
	}
	if upper < tasks*49/100 || upper > tasks*51/100 {
		t.Errorf("%d of %d are in the upper half", upper, tasks)
	}
}
