package unison_test

import (
	"testing"
	"time"

	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/internal/trial"
	"github.com/oddci/oddci/box"
)

const work = 3600 // records of one second each

// speedup runs an hour of work with a 10 s wakeup, a 2 s round trip and 0.5 s to
// start each task. Box i has speed(i), and the baseline is one box of speed 1.
func speedup(t *testing.T, boxes int, pieces int64, speed func(int) float64) float64 {
	s := backendtest.New(backendtest.Config{Seed: 1, Wakeup: 10 * time.Second, RoundTrip: 2 * time.Second})
	s.AddBoxes(boxes, nil)
	spec := unisonJob(s.Image(func(c backendtest.Call) box.Outcome {
		return box.Outcome{WallTime: trial.Copy(c, speed(c.Box.Index)).WallTime + time.Second/2}
	}), work, nil)
	spec.Blocks[0].Tasks = pieces
	return work / trial.Exact(t, s, trial.Submit(t, s, spec), work).MakespanSeconds
}

func TestSpeedupAgainstBoxes(t *testing.T) {
	for boxes := 1; boxes <= 256; boxes *= 4 {
		got := speedup(t, boxes, 0, func(int) float64 { return 1 })
		// Nothing is lost but the fixed costs, and the rounding to whole records.
		want := work / (float64((work+boxes-1)/boxes) + 15)
		if t.Logf("%3d boxes: speedup %.1f", boxes, got); got < want {
			t.Errorf("want at least %.1f", want)
		}
	}
}

func TestGranularityHasABestValue(t *testing.T) {
	var all []float64
	for _, pieces := range []int64{16, 64, 256, 1024, work} {
		all = append(all, speedup(t, 16, pieces, func(i int) float64 { return 0.4 + 0.08*float64(i) }))
		t.Logf("%4d pieces on 16 boxes of speeds 0.4 to 1.6: speedup %.1f", pieces, all[len(all)-1])
	}
	if coarse, middle, fine := all[0], all[2], all[4]; middle < 13 || coarse > 0.8*middle || fine > 0.8*middle {
		t.Error("want the middle granularity clearly ahead")
	}
}
