package dtn

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Estimate is the mean of several runs. Its 95% confidence interval, by
// Student's t, is Mean ± Margin. One run has no margin.
type Estimate struct {
	Mean, Margin float64
}

func estimate(samples []float64) Estimate {
	count := float64(len(samples))
	var sum, squares float64
	for _, sample := range samples {
		sum += sample
	}
	mean := sum / count
	if len(samples) < 2 {
		return Estimate{Mean: mean}
	}
	for _, sample := range samples {
		squares += (sample - mean) * (sample - mean)
	}
	freedom := count - 1
	t := math.Sqrt(freedom * (1/mathext.InvRegIncBeta(freedom/2, 0.5, 0.05) - 1))
	return Estimate{mean, t * math.Sqrt(squares/freedom/count)}
}
