// Package cpuspeed measures how fast the processor of a box is.
package cpuspeed

import (
	"math"
	"slices"
	"time"
)

const (
	rounds    = 5
	roundTime = 4 * time.Millisecond
	length    = 512 // both vectors fit any first-level cache
)

// MFLOPS times y += a·x, the inner loop of Linpack, on one core for about 20 ms.
// The median of several rounds hides bursts of other work. The result is rounded
// to a quarter of an octave, so that boxes of one model report equal attributes.
func MFLOPS() float64 {
	x, y := slices.Repeat([]float64{1}, length), make([]float64, length)
	var rates [rounds]float64
	for i := range rates {
		operations, start := 0, time.Now()
		for ; operations == 0 || time.Since(start) < roundTime; operations += 16 * 2 * length {
			for a := range 16 {
				addScaled(y, x, float64(a))
			}
		}
		rates[i] = float64(operations) / time.Since(start).Seconds() / 1e6
	}
	slices.Sort(rates[:])
	return math.Ceil(math.Exp2(math.Round(4*math.Log2(rates[rounds/2])) / 4))
}

func addScaled(y, x []float64, a float64) {
	for i, value := range x[:len(y)] {
		y[i] += a * value
	}
}
