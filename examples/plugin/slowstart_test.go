package slowstart_test

import (
	"go/build"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	_ "github.com/oddci/oddci/examples/plugin"
)

func TestTasksDoubleUpToTheLimit(t *testing.T) {
	s := backendtest.New(backendtest.Config{RoundTrip: time.Second})
	s.AddBoxes(1, nil)
	job, err := s.Submit(backend.JobSpec{
		Plugins: map[string]backend.Settings{"slowstart": {"limit": "6"}},
		Blocks: []backend.BlockSpec{{
			Name:  "copy",
			Image: s.Image(backendtest.Copy(time.Minute)),
			Input: backend.Input{Range: &backend.Range{First: 1, Last: 32}},
		}},
	})
	if err != nil {
		t.Fatal(err)
	}
	s.Wait(job, time.Hour)
	tasks, err := s.Log(job)
	var sizes []int64
	for _, task := range tasks {
		sizes = append(sizes, task.Records)
	}
	// A box holds two leases, so each size goes out twice.
	if want := []int64{1, 1, 2, 2, 4, 4, 6, 6, 6}; err != nil || !slices.Equal(sizes, want) {
		t.Errorf("tasks of %v records, want %v: %v", sizes, want, err)
	}
}

func TestNeedsOnlyThePublicAPI(t *testing.T) {
	here, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range slices.Concat(here.Imports, here.XTestImports) {
		if strings.Contains(path, "internal") {
			t.Errorf("imports %s", path)
		}
	}
}
