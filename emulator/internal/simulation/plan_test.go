package simulation

import (
	"math"
	"testing"
	"time"

	"github.com/oddci/oddci/emulator/estimate"
)

func TestPlanPredictsTheEmulation(t *testing.T) {
	for name, jobs := range map[string][]estimate.Job{"wakeups": wakeups(), "channels": channels(), "sizes": sizes()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var worst, worstPaper float64
			for _, job := range jobs {
				makespan, err := Emulate(job)
				if err != nil {
					t.Fatal(err)
				}
				off := job.Ours().MakespanSeconds/makespan.Seconds() - 1
				if math.Abs(off) > 0.10 {
					t.Errorf("%+v takes %v, and the plan is %+.0f%% off", job, makespan, 100*off)
				}
				worst, worstPaper = max(worst, math.Abs(off)), max(worstPaper, math.Abs(job.Paper().MakespanSeconds/makespan.Seconds()-1))
			}
			t.Logf("over %d jobs the plan is at most %.1f%% off, and the paper %.0f%%", len(jobs), 100*worst, 100*worstPaper)
		})
	}
}

var usual = estimate.Job{ImageBytes: 100e3, Bitrate: 1e6, DirectRate: 150e3, Size: 2, Tasks: 20, InputBytes: 500, ResultBytes: 500, TaskTime: time.Second}

func wakeups() (jobs []estimate.Job) {
	for _, image := range []int64{10e3, 100e3, 2e6} {
		for _, rate := range []int64{100e3, 250e3, 1e6, 20e6} {
			job := usual
			job.ImageBytes, job.Bitrate, job.Tasks = image, rate, job.Size
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func channels() (jobs []estimate.Job) {
	for _, bytes := range [][2]int64{{1, 0}, {500, 500}, {4000, 10}, {10, 4000}, {20e3, 20e3}, {300e3, 10}, {10, 300e3}, {300e3, 300e3}} {
		for _, rate := range []int64{150e3, 5e6} {
			for _, takes := range []time.Duration{20 * time.Millisecond, time.Second, 15 * time.Second} {
				for _, roundTrip := range []time.Duration{0, 200 * time.Millisecond} {
					job := usual
					job.InputBytes, job.ResultBytes, job.DirectRate, job.TaskTime, job.RoundTrip = bytes[0], bytes[1], rate, takes, roundTrip
					jobs = append(jobs, job)
				}
			}
		}
	}
	return jobs
}

func sizes() (jobs []estimate.Job) {
	for _, shape := range [][2]int64{{1, 1}, {1, 500}, {10, 3}, {10, 15}, {10, 20}, {10, 25}, {10, 1000}, {1000, 3000}, {10_000, 10_000}} {
		for _, takes := range []time.Duration{50 * time.Millisecond, 2 * time.Second} {
			job := usual
			job.Size, job.Tasks, job.TaskTime = shape[0], shape[1], takes
			jobs = append(jobs, job)
		}
	}
	return jobs
}
