package velocity_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/internal/trial"
	"github.com/oddci/oddci/backend/velocity"
	"github.com/oddci/oddci/box"
)

func autoJob(s *backendtest.Simulation, records int64, settings backend.Settings, program backendtest.Program) backend.JobSpec {
	spec := trial.Job(s.Image(program), records, map[string]backend.Settings{velocity.Name: settings})
	spec.Blocks[0].AutoChunk = true
	return spec
}

func byIndex(c backendtest.Call) box.Outcome { return trial.Copy(c, float64(1+c.Box.Index)) }

func TestNextTaskIsWeightedVelocityTimesPeriod(t *testing.T) {
	for _, c := range []struct {
		settings   backend.Settings
		test, next int64
		reason     string
	}{
		{nil, 1, 720, "12 records/s (average 10, peak 18)"},
		{backend.Settings{"average": "1", "test": "5"}, 5, 600, "10 records/s"},
		{backend.Settings{"peak": "1", "period": "10s"}, 1, 180, "18 records/s"},
		{backend.Settings{"average": "0.5", "peak": "0.5"}, 1, 840, "14 records/s"},
	} {
		s := backendtest.New(backendtest.Config{})
		s.AddBoxes(1, nil)
		// 10 records a second on half of the processor, and at best on 90% of it.
		job := trial.Submit(t, s, autoJob(s, 20_000, c.settings, func(c backendtest.Call) box.Outcome {
			took := trial.Copy(c, 10).WallTime
			return box.Outcome{WallTime: took, CPUTime: took / 2, PeakShare: 0.9}
		}))
		status := trial.Exact(t, s, job, 20_000)
		tasks := trial.Log(t, s, job)
		if first, later, last := tasks[0].Records, tasks[3].Records, tasks[len(tasks)-1].Records; first != c.test || later != c.next || last > c.next/10 {
			t.Errorf("%v: tasks of %d, then %d and at last %d records; want %d, %d and few", c.settings, first, later, last, c.test, c.next)
		}
		if len(status.UseList) != 1 || !strings.HasPrefix(status.UseList[0].Reason, c.reason) {
			t.Errorf("%v: the UseList is %+v, want the reason %q", c.settings, status.UseList, c.reason)
		}
	}
}

func TestTasksFollowABoxThatSlowsDown(t *testing.T) {
	s := backendtest.New(backendtest.Config{})
	s.AddBoxes(1, nil)
	speed := 16.5
	s.After(5*time.Minute, func() { speed = 10 })
	job := trial.Submit(t, s, autoJob(s, 20_000, nil, func(c backendtest.Call) box.Outcome { return trial.Copy(c, speed) }))
	trial.Exact(t, s, job, 20_000)
	if tasks := trial.Log(t, s, job); tasks[3].Records != 990 || tasks[12].Records != 600 {
		t.Errorf("tasks of %d and later %d records, want 990 and 600", tasks[3].Records, tasks[12].Records)
	}
}

func TestOutputSurvivesLostBoxesAndRestarts(t *testing.T) {
	for seed := range uint64(8) {
		s := backendtest.New(backendtest.Config{Seed: seed, RoundTrip: time.Second, Jitter: time.Second, Loss: 0.02})
		boxes := s.AddBoxes(10, nil)
		job := trial.Submit(t, s, autoJob(s, 30_000, nil, byIndex))
		for i := range 3 {
			s.Run(time.Duration(70+7*seed) * time.Second)
			boxes[3*i].Switch(false)
			s.Run(time.Duration(seed) * time.Second)
			if lost := s.Status(job).Lost; lost == 0 {
				t.Fatalf("seed %d: no task was lost", seed)
			}
			s.Restart()
		}
		if status := trial.Exact(t, s, job, 30_000); status.Resumed == 0 {
			t.Errorf("seed %d: nothing was resumed", seed)
		}
	}
}

func TestTasksStayInsideTheirLimits(t *testing.T) {
	for _, limits := range []box.Limits{{Time: 8 * time.Second}, {Output: 200}} {
		s := backendtest.New(backendtest.Config{})
		s.AddBoxes(1, nil)
		spec := autoJob(s, 3000, nil, func(c backendtest.Call) box.Outcome { return trial.Copy(c, 10) })
		spec.Blocks[0].Limits, spec.Blocks[0].Retries = limits, 0
		job := trial.Submit(t, s, spec)
		trial.Exact(t, s, job, 3000)
		if i := slices.IndexFunc(trial.Log(t, s, job), func(task backend.TaskRecord) bool { return task.Records > 50 }); i >= 0 {
			t.Errorf("%+v: task %d is too large", limits, i)
		}
	}
}

func TestATaskThatOutgrowsItsBoxIsHalved(t *testing.T) {
	s := backendtest.New(backendtest.Config{})
	s.AddBoxes(3, nil)
	spec := autoJob(s, 5000, nil, func(c backendtest.Call) box.Outcome {
		if bytes.Count(c.Input, []byte("\n")) > 100 {
			return box.Outcome{WallTime: time.Second, Fault: box.OutOfMemory}
		}
		return trial.Copy(c, 10)
	})
	trial.Exact(t, s, trial.Submit(t, s, spec), 5000)
}

func TestBadSettingsAreRefused(t *testing.T) {
	for want, settings := range map[string]backend.Settings{
		"add up to 1": {"average": "0.5", "peak": "0.6"},
		"must add up": {"peak": "2"},
		"above 0":     {"period": "0s"},
		"no setting":  {"t": "1m"},
	} {
		s := backendtest.New(backendtest.Config{})
		if _, err := s.Submit(autoJob(s, 1, settings, byIndex)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", settings, err, want)
		}
	}
}
