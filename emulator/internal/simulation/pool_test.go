package simulation

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/instances"
	"github.com/oddci/oddci/pna/worker"
)

func TestAWatchAddsUpToTheCensus(t *testing.T) {
	w := settledWorld(t, 200)
	id, pool := w.open(30, needsMemory), w.station.publisher.Pool()
	w.run(time.Second)
	var info box.InstanceInfo
	members := map[box.ID]bool{}
	stop, err := pool.Watch(t.Context(), id, func(event box.InstanceEvent) {
		if event.Info != nil {
			info = *event.Info
		}
		for _, change := range event.Members {
			members[change.Box] = true
			if change.Attributes == nil {
				delete(members, change.Box)
			}
		}
	})
	w.must(err)
	defer stop()
	seen := map[int]bool{}
	w.run(30*time.Second, w.churn(2, 3*time.Second), func() {
		w.station.tick()
		want, err := pool.Describe(t.Context(), id)
		count, _ := w.station.headcount(id)
		if err != nil || info.Suitable != want.Suitable || info.Audience != want.Audience || len(members) != count.Busy {
			w.failf("the watch has %+v and %d members, and the census %+v and %d: %v", info, len(members), want, count.Busy, err)
		}
		seen[info.Suitable] = true
	})
	if len(seen) < 3 {
		t.Errorf("the suitable boxes hardly changed: %v", seen)
	}
}

func TestAJobFailsAtOnceWhenItsInstanceEnds(t *testing.T) {
	for name, end := range map[string]func(*trial, instances.Spec){
		"released": func(w *trial, spec instances.Spec) { w.release(spec.ID) },
		"expired":  func(w *trial, spec instances.Spec) { w.run(spec.Expires.Sub(w.Now())) },
	} {
		w := settledWorld(t, 4)
		w.task = func(*worker.Run) ([]byte, time.Duration) { return nil, time.Hour }
		spec := instances.Spec{Expires: w.Now().Add(10 * time.Second)}
		spec.ID = w.open(2, func(s *instances.Spec) { s.Expires = spec.Expires })
		job := backend.JobSpec{Instance: spec.ID, Blocks: []backend.BlockSpec{{
			Name: "work", Image: w.image, Input: backend.Input{Range: &backend.Range{First: 1, Last: 2}},
		}}}
		id, err := w.Submit(job)
		w.must(err)
		if status := w.Wait(id, 5*time.Second); status.Running != 2 {
			t.Fatalf("%s: the job is not at work: %+v", name, status)
		}
		end(w, spec)
		if status := w.Wait(id, 2*step); status.State != backend.Failed || !strings.Contains(status.Error, "its instance was released") {
			t.Errorf("%s: the job is %s: %s", name, status.State, status.Error)
		}
		id, err = w.Submit(job)
		w.must(err)
		if status := w.Wait(id, step); status.State != backend.Failed {
			t.Errorf("%s: a later job is %s", name, status.State)
		}
	}
}

func TestAnOpenThatFailedCanBeRepeated(t *testing.T) {
	w := settledWorld(t, 4)
	pool, spec := w.station.publisher.Pool(), box.InstanceSpec{ID: [16]byte{1}, Image: w.image, Size: 2}
	w.store.down = true
	for range 2 { // the second finds the first still listed
		err := pool.Open(t.Context(), spec, w.blobsOf(w.image))
		if err == nil || errors.Is(err, box.ErrNoInstance) || errors.Is(err, box.ErrInvalidInstance) {
			t.Fatalf("got %v, want an error that may pass", err)
		}
	}
	w.store.down = false
	w.run(time.Second)
	for _, spec.Size = range []int{2, 3} {
		w.must(pool.Open(t.Context(), spec, w.blobsOf(w.image)))
		w.run(2 * time.Second)
		w.wantSize(spec.ID, spec.Size)
	}
}
