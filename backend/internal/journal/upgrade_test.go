package journal

import (
	"testing"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
)

func TestAJobOfTheFirstFormatKeepsItsRecords(t *testing.T) {
	spec := func(file box.Digest, memory int64) *backend.JobSpec {
		return &backend.JobSpec{Blocks: []backend.BlockSpec{
			{Name: "a", Input: backend.Input{Name: "a.fa", File: file}, Image: builtin.Image(), Limits: box.Limits{Memory: memory}},
		}}
	}
	for name, c := range map[string]struct {
		ended backend.State
		next  *backend.JobSpec
		want  backend.Format
	}{
		"as it is":          {backend.Failed, nil, backend.Raw},
		"by its command":    {backend.Cancelled, spec(box.Digest{1}, 0), backend.Raw},
		"on another input":  {backend.Failed, spec(box.Digest{2}, 0), ""},
		"after it was done": {backend.Done, spec(box.Digest{1}, 0), ""},
	} {
		job := &Job{Blocks: map[string]Checkpoint{}}
		testenv.Check(t, job.apply(Note{Start: &Start{Spec: *spec(box.Digest{1}, 8<<30)}}))
		testenv.Check(t, job.apply(Note{End: &backend.JobStatus{State: c.ended}}))
		testenv.Check(t, job.Resume(backend.ResumeOptions{Spec: c.next}))
		if got := job.Spec.Blocks[0].Format; got != c.want {
			t.Errorf("resumed %s, its format is %q, want %q", name, got, c.want)
		}
	}
}
