package serendipity_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/station/emulated"
)

func TestMain(m *testing.M) {
	dve.Main()
	m.Run()
}

// BenchmarkHeartbeats runs large jobs on a real station with an emulated
// audience. It reports the heartbeats that the controller takes in meanwhile as a
// share of the idle station's, and the boxes that it wrongly counts as gone.
func BenchmarkHeartbeats(b *testing.B) {
	numbers := func(name string, count int64) backend.BlockSpec {
		return backend.BlockSpec{Name: name, Image: builtin.Image(), Input: backend.Input{Range: &backend.Range{First: 1, Last: count}}}
	}
	// A chain of 500, then 499 side by side, then one that waits for them all.
	blocks, last := []backend.BlockSpec{numbers("0", 10)}, backend.BlockSpec{Name: "last", Image: builtin.Image()}
	for i := 1; i < 999; i++ {
		blocks = append(blocks, backend.BlockSpec{Name: fmt.Sprint(i), Image: builtin.Image(), After: []string{fmt.Sprint(min(i-1, 499))}})
		if i >= 500 {
			last.After = append(last.After, fmt.Sprint(i))
		}
	}
	b.Run("1000 blocks", func(b *testing.B) { measureHeartbeats(b, dag(append(blocks, last)...), 4990) })
	b.Run("fan-in of 100000", func(b *testing.B) {
		measureHeartbeats(b, dag(numbers("wide", 100_000), backend.BlockSpec{Name: "last", Image: builtin.Image(), After: []string{"wide"}, Tasks: 1}), 100_000)
	})
}

func measureHeartbeats(b *testing.B, spec backend.JobSpec, lines int) {
	const audience = 5000
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	var config emulated.Config
	config.Audience.Size, config.Station.Dir, config.Station.Sandbox.Workers = audience, b.TempDir(), 2
	config.Station.Controller = controller.Config{Bitrate: controller.DefaultBitrate, HeartbeatRate: audience}
	station, err := emulated.Start(b.Context(), config, func(error) {})
	check(err)
	defer station.Close()
	check(provider.PutBlobs(b.Context(), station.Provider, []box.Blob{builtin.Blob()}))
	for census := station.Controller.Census(); !census.Settled || census.Audience < audience; census = station.Controller.Census() {
		time.Sleep(100 * time.Millisecond)
	}
	quiet, stop := context.WithTimeout(b.Context(), 10*time.Second)
	defer stop()
	idle := listen(quiet, station.Controller)

	spec.Size = 500
	id, err := station.Provider.Submit(b.Context(), spec)
	check(err)
	running, stop := context.WithCancel(b.Context())
	var status backend.JobStatus
	go func() {
		defer stop()
		status, err = station.Provider.Wait(running, id)
	}()
	busy := listen(running, station.Controller)
	check(err)
	var output bytes.Buffer
	check(station.Provider.Output(b.Context(), id, &output))
	if got := bytes.Count(output.Bytes(), []byte("\n")); status.State != backend.Done || got != lines {
		b.Fatalf("the job is %s with %d lines: %s", status.State, got, status.Error)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(status.MakespanSeconds, "job-s")
	b.ReportMetric(busy.perSecond/idle.perSecond, "heard/idle")
	b.ReportMetric(busy.longestGap.Seconds(), "longest-gap-s")
	b.ReportMetric(float64(audience-busy.fewestBoxes), "boxes-lost")
}

type hearing struct {
	perSecond   float64
	longestGap  time.Duration // in which no heartbeat was counted
	fewestBoxes int
}

func listen(ctx context.Context, c *controller.Controller) hearing {
	first, start := c.Census(), time.Now()
	heard, last, lastAt := hearing{fewestBoxes: first.Audience}, first, start
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		census := c.Census()
		heard.longestGap, heard.fewestBoxes = max(heard.longestGap, time.Since(lastAt)), min(heard.fewestBoxes, census.Audience)
		if census.Heartbeats > last.Heartbeats {
			last, lastAt = census, time.Now()
		}
	}
	heard.perSecond = float64(last.Heartbeats-first.Heartbeats) / time.Since(start).Seconds()
	return heard
}
