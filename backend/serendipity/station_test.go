package serendipity_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/serendipity"
	"github.com/oddci/oddci/box"
)

func with(plugin string, settings backend.Settings, blocks ...backend.BlockSpec) backend.JobSpec {
	spec := dag(blocks...)
	if plugin != "" {
		spec.Plugins[plugin] = settings
	}
	return spec
}

func offering(mhz float64, hours ...int) *box.Attributes {
	a := &box.Attributes{Arch: "arm64", Numbers: map[string]float64{box.CPU: mhz, box.Cores: 1}}
	for _, hour := range hours {
		a.Hours |= 1 << hour
	}
	return a
}

func TestReplication(t *testing.T) {
	for name, c := range map[string]struct {
		plugin    string
		settings  backend.Settings
		took      time.Duration
		runs      int
		atStation bool
	}{
		"none":                 {"", nil, time.Hour, 4, false},
		"after two task times": {serendipity.ReplicationName, backend.Settings{"station": "false"}, 40 * time.Second, 5, false},
		"after a set time":     {serendipity.ReplicationName, backend.Settings{"station": "false", "quiet": "5m"}, 320 * time.Second, 5, false},
		"at the station":       {serendipity.ReplicationName, backend.Settings{"stragglers": "false"}, 20 * time.Second, 6, true},
	} {
		b := newBench(t, backendtest.Config{})
		b.AddBoxes(4, nil)
		b.takes = func(call backendtest.Call) time.Duration {
			if call.Box != nil && call.Box.Index == 0 {
				return time.Hour
			}
			return 10 * time.Second
		}
		output := b.finish(b.submit(with(c.plugin, c.settings, b.root("a", 4))))
		atStation := slices.ContainsFunc(b.runs, func(r run) bool { return r.box == nil })
		if output != "a1 a2 a3 a4" || b.elapsed() > c.took+time.Second || !atStation && b.elapsed() < c.took || len(b.runs) > c.runs || atStation != c.atStation {
			t.Errorf("%s: %q after %v and %d runs; at the station: %v", name, output, b.elapsed(), len(b.runs), atStation)
		}
	}
}

func TestTheStationFinishesAJobWithoutBoxes(t *testing.T) {
	b := newBench(t, backendtest.Config{})
	spec := b.diamond()
	spec.Plugins[serendipity.ReplicationName] = nil
	if got := b.finish(b.submit(spec)); got != diamondOutput {
		t.Errorf("the output is %q", got)
	}
}

func TestWaterFillingKeepsSlowBoxesOffTheEnd(t *testing.T) {
	// In the second case the slow boxes claim to be fast, and only their tasks tell.
	for _, c := range []struct{ slowMHz, tasks, best int64 }{{100, 40, 100}, {1000, 160, 370}} {
		took := map[string]time.Duration{}
		for _, plugin := range []string{"", serendipity.WaterFillingName} {
			b := newBench(t, backendtest.Config{})
			b.AddBoxes(4, offering(1000))
			b.AddBoxes(4, offering(float64(c.slowMHz)))
			b.takes = func(call backendtest.Call) time.Duration { return time.Duration(10+call.Box.Index/4*110) * time.Second }
			b.finish(b.submit(with(plugin, nil, b.root("a", c.tasks))))
			took[plugin] = b.elapsed()
		}
		if got := took[serendipity.WaterFillingName]; got >= took[""] || got > time.Duration(c.best+21)*time.Second {
			t.Errorf("%+v: took %v", c, took)
		}
	}
}

func TestWaterFillingKeepsToOwnersHours(t *testing.T) {
	b := newBench(t, backendtest.Config{}) // at midnight
	b.AddBoxes(1, offering(1000, 0))
	b.AddBoxes(1, offering(1000, 2, 3))
	b.AddBoxes(1, offering(1000, 9))
	const taskTime = 25 * time.Minute
	b.takes = func(backendtest.Call) time.Duration { return taskTime }
	b.finish(b.submit(with(serendipity.WaterFillingName, nil, b.root("a", 6))))
	for _, r := range b.runs {
		if hours, start := r.box.Attributes().Hours, b.start.Add(r.at); !hours.Include(start) || !hours.Include(start.Add(taskTime)) {
			t.Errorf("box %d ran a task from %v, outside its hours", r.box.Index, r.at)
		}
	}
	if want := 2*time.Hour + 4*taskTime; b.elapsed().Round(time.Minute) != want {
		t.Errorf("took %v, want %v", b.elapsed(), want)
	}
}

func TestPluginsTogetherOutlastFaults(t *testing.T) {
	for seed := range uint64(20) {
		b := newBench(t, backendtest.Config{Seed: seed, RoundTrip: 50 * time.Millisecond, Jitter: 50 * time.Millisecond, Loss: 0.02})
		boxes := b.AddBoxes(6, nil)
		b.After(time.Duration(seed)*time.Second, func() { boxes[1].Switch(false) })
		b.After(time.Duration(2*seed)*time.Second, func() { boxes[2].Mute = true })
		b.image = b.Image(func(call backendtest.Call) box.Outcome {
			if call.Box == boxes[0] {
				return box.Outcome{ExitCode: 1}
			}
			return b.prefix(call)
		})
		spec := with(serendipity.WaterFillingName, nil, b.root("t", 20), b.child("l", "t"), b.child("r", "t"), b.child("b", "l", "r"))
		if seed%2 == 0 {
			spec.Plugins[serendipity.ReplicationName] = nil
		}
		for i := range spec.Blocks {
			spec.Blocks[i].Retries = 2
		}
		if got := b.finish(b.submit(spec)); strings.Count(got, " ") != 39 || !strings.HasSuffix(got, "brt19 brt20") {
			t.Errorf("seed %d gives %q", seed, got)
		}
	}
}

func TestWaterFillingKeepsBoxesBusyInALargeBlock(t *testing.T) {
	b := newBench(t, backendtest.Config{})
	b.AddBoxes(100, offering(1000))
	b.AddBoxes(100, offering(250))
	b.takes = func(call backendtest.Call) time.Duration {
		return time.Duration(1+call.Box.Index/100*3) * 100 * time.Millisecond
	}
	b.finish(b.submit(with(serendipity.WaterFillingName, nil, b.root("a", 20_000))))
	if best := 16 * time.Second; b.elapsed() > best+best/20 {
		t.Errorf("took %v, and the boxes need %v", b.elapsed(), best)
	}
}
