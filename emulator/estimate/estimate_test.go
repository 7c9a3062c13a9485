package estimate_test

import (
	"math"
	"testing"
	"time"

	"github.com/oddci/oddci/emulator/estimate"
)

func TestPaper(t *testing.T) {
	job := estimate.Job{ImageBytes: 8e6, Bitrate: 1e6, DirectRate: 150e3, Tasks: 250, InputBytes: 500, ResultBytes: 500, TaskTime: 53333 * time.Microsecond, Size: 100}
	paper := job.Paper()
	for _, c := range []struct {
		name      string
		got, want float64
	}{
		{"wakeup", paper.WakeupSeconds, 96},
		{"makespan, in three rounds", paper.MakespanSeconds, 96 + 3*2*0.053333},
		{"efficiency", paper.Efficiency, 250 * 0.053333 / (96.32 * 100)},
		{"suitability, which the paper puts at 1 for 53 ms", *paper.Suitability, 1},
	} {
		if math.Abs(c.got/c.want-1) > 1e-4 {
			t.Errorf("%s is %v, want %v", c.name, c.got, c.want)
		}
	}
}
