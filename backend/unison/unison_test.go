package unison_test

import (
	"bytes"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/internal/trial"
	"github.com/oddci/oddci/backend/unison"
	"github.com/oddci/oddci/box"
)

func perSecond(c backendtest.Call) box.Outcome { return trial.Copy(c, 1) }

func unisonJob(image box.Image, records int64, settings backend.Settings) backend.JobSpec {
	return trial.Job(image, records, map[string]backend.Settings{unison.Name: settings})
}

// sizes counts a block's tasks by their number of records.
func sizes(tasks []backend.TaskRecord, block string) map[int64]int {
	counts := map[int64]int{}
	for _, task := range tasks {
		if task.Block == block {
			counts[task.Records]++
		}
	}
	return counts
}

func TestStagesAreSplitEvenlyAndJoined(t *testing.T) {
	for _, c := range []struct {
		name         string
		tasks, chunk int64
		want         map[int64]int
	}{
		{"a piece for each box", 0, 0, map[int64]int{101: 3, 100: 7}},
		{"more boxes than pieces asked for", 4, 0, map[int64]int{101: 3, 100: 7}},
		{"more pieces asked for than boxes", 25, 0, map[int64]int{41: 3, 40: 22}},
		{"a largest piece", 0, 60, map[int64]int{59: 17}},
	} {
		s := backendtest.New(backendtest.Config{Seed: 1, Wakeup: 5 * time.Second, RoundTrip: time.Second})
		s.AddBoxes(10, nil)
		// The second program undoes the first, so each must have had all of its input.
		swap := func(from, to string) box.Image {
			return s.Image(func(c backendtest.Call) box.Outcome {
				c.Input = bytes.ReplaceAll(c.Input, []byte(from), []byte(to))
				return perSecond(c)
			})
		}
		spec := unisonJob(swap("1", "x"), 1003, nil)
		spec.Blocks = append(spec.Blocks, backend.BlockSpec{Name: "second", After: []string{"work"}, Image: swap("x", "1"), Tasks: c.tasks, Chunk: c.chunk})
		job := trial.Submit(t, s, spec)
		trial.Exact(t, s, job, 1003)
		tasks := trial.Log(t, s, job)
		if first, second := sizes(tasks, "work"), sizes(tasks, "second"); first[101] != 3 || first[100] != 7 || !maps.Equal(second, c.want) {
			t.Errorf("%s: the stages were cut into %v and %v, want %v for the second", c.name, first, second, c.want)
		}
	}
}

func TestJobsShareTheAudienceTheOldestFirst(t *testing.T) {
	s := backendtest.New(backendtest.Config{Seed: 1, Wakeup: time.Second})
	s.AddBoxes(13, nil)
	var jobs []uuid.UUID
	for i, step := range []struct {
		size int
		want []int
	}{{0, []int{13}}, {0, []int{7, 6}}, {2, []int{6, 5, 2}}} {
		spec := unisonJob(s.Image(perSecond), 5000, nil)
		spec.Size, spec.Blocks[0].Chunk = step.size, 10
		jobs = append(jobs, trial.Submit(t, s, spec))
		s.Run(20 * time.Second)
		var held []int
		for _, job := range jobs {
			held = append(held, s.Status(job).Boxes)
		}
		if !slices.Equal(held, step.want) {
			t.Errorf("%d jobs hold %v boxes, want %v", i+1, held, step.want)
		}
	}
	for _, job := range jobs {
		trial.Exact(t, s, job, 5000)
	}
}

func TestALargeJobDoesNotStarveASmallOne(t *testing.T) {
	for _, shared := range []bool{false, true} {
		s := backendtest.New(backendtest.Config{Seed: 1, Wakeup: time.Second})
		s.AddBoxes(10, nil)
		image := s.Image(perSecond)
		large, small := unisonJob(image, 20_000, nil), unisonJob(image, 50, nil)
		large.Blocks[0].Chunk, small.Blocks[0].Name = 10, "small"
		if shared {
			large.Instance = s.Provision(image, 10)
			small.Instance = large.Instance
		}
		first := trial.Submit(t, s, large)
		s.Run(time.Minute)
		if took := trial.Exact(t, s, trial.Submit(t, s, small), 50).MakespanSeconds; took > 45 {
			t.Errorf("on one instance %v: the small job took %.0f s", shared, took)
		}
		trial.Exact(t, s, first, 20_000)
	}
}

func TestTheBestClassIsServedFirst(t *testing.T) {
	for name, better := range map[string][2]float64{box.MFLOPS: {200, 900}, box.CPU: {600, 2000}, box.Bandwidth: {150, 10_000}, box.UTCOffset: {3, -11}} {
		s := backendtest.New(backendtest.Config{Seed: 1})
		offering := func(value float64) *box.Attributes { return &box.Attributes{Numbers: map[string]float64{name: value}} }
		s.AddBoxes(5, offering(better[0]))
		best := s.AddBoxes(1, offering(better[1]))[0]
		s.AddBoxes(5, offering(better[0]))
		spec := unisonJob(s.Image(perSecond), 1, backend.Settings{"utc-offset": "12", "copies": "1"})
		spec.Instance = s.Provision(spec.Blocks[0].Image, 11)
		s.Run(time.Second)
		job := trial.Submit(t, s, spec)
		if trial.Exact(t, s, job, 1); trial.Log(t, s, job)[0].Box != best.ID {
			t.Errorf("the box with %s %v was passed over", name, better[1])
		}
	}
}

func TestClassesFollowWhatIsMeasured(t *testing.T) {
	for _, flaw := range []string{"slow", "far", "unreliable"} {
		for flawed := range 2 {
			s := backendtest.New(backendtest.Config{Seed: 1, RoundTrip: 20 * time.Millisecond})
			boxes := s.AddBoxes(2, nil)
			speeds := []float64{1, 1}
			image := s.Image(func(c backendtest.Call) box.Outcome { return trial.Copy(c, speeds[c.Box.Index]) })
			switch flaw {
			case "slow":
				speeds[flawed] = 0.5
			case "far":
				boxes[flawed].RoundTrip = time.Second
			default:
				s.After(5*time.Second, func() { boxes[flawed].Switch(false) })
				s.After(6*time.Second, func() { boxes[flawed].Switch(true) })
			}
			// The first stage measures the boxes, and the second has one task to give.
			spec := unisonJob(image, 20, backend.Settings{"copies": "1"})
			spec.Blocks[0].Post.Program = s.Program(func(c backendtest.Call) box.Outcome {
				c.Input = []byte("1\n")
				return perSecond(c)
			})
			spec.Blocks = append(spec.Blocks, backend.BlockSpec{Name: "last", After: []string{"work"}, Image: image})
			spec.Instance = s.Provision(image, 2)
			job := trial.Submit(t, s, spec)
			trial.Exact(t, s, job, 1)
			if tasks := trial.Log(t, s, job); tasks[len(tasks)-1].Box == boxes[flawed].ID {
				t.Errorf("the %s box was served first", flaw)
			}
		}
	}
}

func TestEagerReissueOvertakesAStraggler(t *testing.T) {
	for copies, want := range map[string]float64{"1": 1000, "3": 200} {
		s := backendtest.New(backendtest.Config{Seed: 1})
		s.AddBoxes(10, nil)
		image := s.Image(func(c backendtest.Call) box.Outcome {
			if c.Box.Index == 4 {
				return trial.Copy(c, 0.1)
			}
			return perSecond(c)
		})
		status := trial.Exact(t, s, trial.Submit(t, s, unisonJob(image, 1000, backend.Settings{"copies": copies})), 1000)
		if status.MakespanSeconds < want || status.MakespanSeconds > want+5 {
			t.Errorf("%s copies: %.0f s, want %.0f", copies, status.MakespanSeconds, want)
		}
	}
}
