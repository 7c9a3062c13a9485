package minheap

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPopsLikeAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var heap Queue[int, int]
	var model [][2]int
	for serial := range 2000 {
		if len(model) == 0 || random.IntN(5) < 3 {
			key := random.IntN(20)
			heap.Push(key, serial)
			model = append(model, [2]int{key, serial})
			continue
		}
		slices.SortStableFunc(model, func(a, b [2]int) int { return a[0] - b[0] })
		if key, value := heap.Pop(); [2]int{key, value} != model[0] {
			t.Fatalf("popped %d, %d; want %v", key, value, model[0])
		}
		model = model[1:]
	}
}
