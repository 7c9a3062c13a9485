package simulation

import (
	"cmp"
	"fmt"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/emulator/estimate"
	"github.com/oddci/oddci/pna/worker"
)

// Emulate runs a job without faults on an audience of just its size, which the
// station has counted, and returns the time from submission to its durable end.
func Emulate(job estimate.Job) (makespan time.Duration, err error) {
	result := make([]byte, job.ResultBytes)
	w := newWorld(config{
		bitrate: job.Bitrate, directRate: job.DirectRate, roundTrip: job.RoundTrip,
		heartbeatRate: controller.DefaultHeartbeatRate, audience: int(job.Size),
		task: func(*worker.Run) ([]byte, time.Duration) { return result, job.TaskTime },
	})
	w.tuneIn(int(job.Size))
	for totals := w.station.registry.Centre.Totals; !totals().Settled || totals().Audience < int(job.Size); {
		w.Run(time.Second)
	}

	record := max(job.InputBytes, 1)
	input := make([]byte, job.Tasks*record)
	for task := range job.Tasks {
		input[(task+1)*record-1] = '\n'
	}
	id, err := w.Submit(backend.JobSpec{Size: int(job.Size), Blocks: []backend.BlockSpec{{
		Name: "work", Image: w.newImage(int(job.ImageBytes)), Input: backend.Input{File: w.Put(input)},
	}}})
	if err != nil {
		return 0, err
	}
	const longest = 30 * 24 * time.Hour
	status := w.Wait(id, longest)
	if status.State != backend.Done {
		err = fmt.Errorf("the job is %s: %s", status.State, status.Error)
	}
	return status.Finished.Sub(status.Submitted), cmp.Or(w.err, err)
}
