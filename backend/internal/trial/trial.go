// Package trial holds what the plugins' tests share: a job that copies numbers,
// run in virtual time and checked to the byte.
package trial

import (
	"bytes"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/box"
)

// Job returns a job of one block, "work", that runs the image on the numbers from 1 to records.
func Job(image box.Image, records int64, plugins map[string]backend.Settings) backend.JobSpec {
	return backend.JobSpec{Plugins: plugins, Blocks: []backend.BlockSpec{{
		Name: "work", Image: image, Input: backend.Input{Range: &backend.Range{First: 1, Last: records}}, Retries: backend.DefaultRetries,
	}}}
}

// Copy copies a call's input, and takes as long as its lines do at so many a second.
func Copy(c backendtest.Call, velocity float64) box.Outcome {
	_, _ = c.Stdout.Write(c.Input)
	seconds := float64(bytes.Count(c.Input, []byte("\n"))) / velocity
	return box.Outcome{WallTime: time.Duration(seconds * float64(time.Second))}
}

// Submit starts a job that must be accepted.
func Submit(t testing.TB, s *backendtest.Simulation, spec backend.JobSpec) uuid.UUID {
	t.Helper()
	job, err := s.Submit(spec)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

// Exact waits for a job, whose output must be the numbers from 1 to records.
func Exact(t testing.TB, s *backendtest.Simulation, job uuid.UUID, records int64) backend.JobStatus {
	t.Helper()
	status := s.Wait(job, 24*time.Hour)
	if status.State != backend.Done {
		t.Fatalf("the job is %s: %s %+v", status.State, status.Error, status.Blocks)
	}
	var want []byte
	for n := range records {
		want = append(strconv.AppendInt(want, n+1, 10), '\n')
	}
	if got, err := s.Output(job); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the output is %d bytes, not the %d of the input, or differs from them: %v", len(got), len(want), err)
	}
	return status
}

// Log returns a job's finished tasks.
func Log(t testing.TB, s *backendtest.Simulation, job uuid.UUID) []backend.TaskRecord {
	t.Helper()
	tasks, err := s.Log(job)
	if err != nil {
		t.Fatal(err)
	}
	return tasks
}
