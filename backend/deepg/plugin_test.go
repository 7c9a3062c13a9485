package deepg_test

import (
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/deepg"
	"github.com/oddci/oddci/backend/internal/trial"
)

func TestTasksGoToTheWeakestBoxesThatSuffice(t *testing.T) {
	s := backendtest.New(backendtest.Config{Seed: 1})
	var boxes []*backendtest.Box
	for _, mem := range []float64{4096, 128, 2048, 512, 1024, 8192} {
		boxes = append(boxes, s.AddBoxes(1, offering(1000, mem))...)
	}
	image := s.Image(backendtest.Copy(time.Minute))
	spec := trial.Job(image, 2, map[string]backend.Settings{deepg.Name: {"units": "mem=64", "primary": "mem"}})
	spec.Instance, spec.Blocks[0].Require = s.Provision(image, len(boxes)), require(t, "mem>=512")
	s.Run(time.Second)

	job := trial.Submit(t, s, spec)
	trial.Exact(t, s, job, 2)
	if tasks := trial.Log(t, s, job); tasks[0].Box != boxes[3].ID || tasks[1].Box != boxes[4].ID {
		t.Errorf("the tasks ran on %v and %v, not on the boxes with 512 and 1024 MiB", tasks[0].Box, tasks[1].Box)
	}
}

func TestAJobWakesTheWeakestBoxes(t *testing.T) {
	s := backendtest.New(backendtest.Config{Seed: 1})
	strong := s.AddBoxes(10, offering(2000, 4096))
	s.AddBoxes(10, offering(1000, 512))
	spec := trial.Job(s.Image(backendtest.Copy(time.Second)), 100, map[string]backend.Settings{deepg.Name: nil})
	spec.Size = 10
	job := trial.Submit(t, s, spec)
	trial.Exact(t, s, job, 100)
	for _, task := range trial.Log(t, s, job) {
		if slices.ContainsFunc(strong, func(b *backendtest.Box) bool { return b.ID == task.Box }) {
			t.Fatalf("task %d took a strong box", task.First)
		}
	}
}
