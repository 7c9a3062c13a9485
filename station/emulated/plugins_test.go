package emulated_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/deepg"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/station/emulated"
)

func TestMain(m *testing.M) {
	dve.Main()
	m.Run()
}

// stage is a whole station and its audience, joined by a real stream and NATS.
type stage struct {
	*provider.Provider
	t     *testing.T
	close func()
}

func open(t *testing.T, dir string, audience emulator.Config, changes ...func(*emulated.Config)) stage {
	config := emulated.Config{Audience: audience, Unpaced: true}
	config.Station.Dir, config.Station.Sandbox.Workers = dir, 2
	for _, change := range changes {
		change(&config)
	}
	ctx, stop := context.WithCancel(context.Background())
	r, err := emulated.Start(ctx, config, func(error) {})
	if err != nil {
		t.Fatal(err)
	}
	s := stage{r.Provider, t, func() {
		if ctx.Err() == nil {
			stop()
			_ = r.Close()
		}
	}}
	t.Cleanup(s.close)
	s.must(provider.PutBlobs(ctx, s, []box.Blob{builtin.Blob()}))
	return s
}

func (s stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// provision returns once so many of the instance's boxes are busy.
func (s stage) provision(request provider.InstanceRequest, busy int) uuid.UUID {
	request.Image = builtin.Image()
	instance, err := s.CreateInstance(s.t.Context(), request)
	s.must(err)
	_, err = provider.Follow(s.t.Context(), s, instance.ID, func(i provider.Instance) bool { return i.Busy == busy })
	s.must(err)
	return instance.ID
}

func (s stage) find(query provider.Query) provider.Selection {
	selection, err := s.Select(s.t.Context(), query)
	s.must(err)
	return selection
}

func copyJob(records int64) backend.JobSpec {
	return backend.JobSpec{Blocks: []backend.BlockSpec{{
		Name: "copy", Image: builtin.Image(), Input: backend.Input{Range: &backend.Range{First: 1, Last: records}},
	}}}
}

func (s stage) exact(job uuid.UUID, records int) backend.JobStatus {
	status, err := s.Wait(s.t.Context(), job)
	s.must(err)
	var got, want bytes.Buffer
	s.must(s.Output(s.t.Context(), job, &got))
	for n := range records {
		fmt.Fprintln(&want, n+1)
	}
	if status.State != backend.Done || !bytes.Equal(got.Bytes(), want.Bytes()) {
		s.t.Fatalf("the job is %s with %d of %d bytes: %s", status.State, got.Len(), want.Len(), status.Error)
	}
	return status
}

func TestDemandingInstanceFillsOnlyWithDEEPG(t *testing.T) {
	strong := box.Requirements{{Name: box.Memory, Operator: box.AtLeast, Number: 2048}}
	audience := emulator.Config{Population: emulator.Population{Size: 1000, Boxes: []*box.Attributes{
		{Arch: "arm", Numbers: map[string]float64{box.CPU: 800, box.Memory: 256}},
		{Arch: "arm64", Numbers: map[string]float64{box.CPU: 1800, box.Memory: 2048}},
	}}}
	for name, scale := range map[string]box.Scale{"with": deepg.WakeupScale(nil), "without": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := open(t, t.TempDir(), audience)
			// Asked before the wakeup, so that the index has to follow the census.
			free := provider.Query{Require: strong, Count: 1000, Idle: true}
			s.find(free)
			s.provision(provider.InstanceRequest{Size: 500, Scale: scale}, 500)
			left := s.find(free)
			if left.Among != 500 || (len(left.Boxes) == 500) != (scale != nil) {
				t.Fatalf("the modest instance left %d strong boxes among %d", len(left.Boxes), left.Among)
			}

			s.provision(provider.InstanceRequest{Size: 500, Require: strong}, len(left.Boxes))
			t.Logf("the demanding instance has %d of 500 boxes", len(left.Boxes))
			if rest := s.find(free); rest.Outcome != deepg.None {
				t.Errorf("%d strong boxes are still idle", len(rest.Boxes))
			}
			if all := s.find(provider.Query{Require: strong}); all.Among != 1000 || all.Slack != 1800 || all.Discarded != 500 {
				t.Errorf("of the whole audience: %+v", all)
			}
		})
	}
}

func TestLiarsEndOnTheIgnoreList(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir(), emulator.Config{Population: emulator.Population{Size: 10}, Conduct: emulator.Conduct{Liars: 0.2}})
	spec := copyJob(1000)
	spec.Instance, spec.Blocks[0].Quorum = s.provision(provider.InstanceRequest{Size: 10}, 10), 2
	job, err := s.Submit(t.Context(), spec)
	s.must(err)
	status := s.exact(job, 1000)
	innocent := func(b backend.BoxStanding) bool { return !strings.HasPrefix(b.Reason, "outvoted") }
	if len(status.IgnoreList) != 2 || slices.ContainsFunc(status.IgnoreList, innocent) || len(status.UseList) != 8 {
		t.Errorf("IgnoreList %+v, UseList %+v", status.IgnoreList, status.UseList)
	}
}

func TestAutomaticChunksSurviveARestart(t *testing.T) {
	t.Parallel()
	const records = 20_000
	dir, spec := t.TempDir(), copyJob(records)
	// On boxes this slow the job is far from done when the station stops.
	spec.Size, spec.Blocks[0].AutoChunk = 4, true
	spec.Plugins = map[string]backend.Settings{"velocity": {"period": "10ms"}}
	s := open(t, dir, emulator.Config{Population: emulator.Population{Size: 4}, Conduct: emulator.Conduct{Spread: emulator.MaxSpread}})
	job, err := s.Submit(t.Context(), spec)
	s.must(err)
	var status backend.JobStatus
	for status.Done < 8 {
		time.Sleep(10 * time.Millisecond)
		status, err = s.Status(t.Context(), job)
		s.must(err)
	}
	s.close()

	s, spec.Plugins = open(t, dir, emulator.Config{Population: emulator.Population{Size: 4, Seed: 1}}), nil
	s.must(s.Resume(t.Context(), job, backend.ResumeOptions{Spec: &spec}))
	if status = s.exact(job, records); status.Resumed < 8 || status.Resumed == status.Tasks {
		t.Errorf("%d of %d tasks were resumed", status.Resumed, status.Tasks)
	}
}
