package unison

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// classes is the number of host classes. The highest is the best.
const classes = 1000

// A host that matches one of these scores a half for it.
const (
	middlingSpeed     = 1000 // MFLOPS, or MHz
	middlingLatency   = 100 * time.Millisecond
	middlingBandwidth = 10_000 // kbit/s
)

type weights struct{ cpu, latency, bandwidth, reliability, locality float64 }

func (w weights) total() float64 {
	return w.cpu + w.latency + w.bandwidth + w.reliability + w.locality
}

// hosts rates boxes by what they report and by what the job has seen of them.
type hosts struct {
	job       backend.Job
	weights   weights
	utcOffset float64
	history   map[box.ID]history
	gauges    map[backend.Block]gauge
}

// history outlasts a box's leaving, which is itself a sign.
type history struct {
	speed         float64       // on the benchmark's scale; 0 until a task has measured it
	latency       time.Duration // the least that a task took besides running
	returns, lost int
}

// gauge turns a block's records a second into the benchmark's scale.
type gauge struct{ benchmarks, rates float64 }

func newHosts(job backend.Job, w weights, zone string) (*hosts, error) {
	offset, err := strconv.ParseFloat(zone, 64)
	if err != nil || !(math.Abs(offset) <= 14) {
		return nil, fmt.Errorf("setting utc-offset is %.80q: want hours from -14 to 14", zone)
	}
	return &hosts{job, w, offset, map[box.ID]history{}, map[backend.Block]gauge{}}, nil
}

func benchmark(a *box.Attributes) float64 {
	return max(cmp.Or(a.Numbers[box.MFLOPS], a.Numbers[box.CPU], middlingSpeed), 1)
}

// class returns the weighted mean of five scores from 0 to 1, as a host class.
func (h *hosts) class(m backend.Member) int {
	a, past, w := m.Attributes(), h.history[m.ID()], h.weights
	locality := 0.5
	if offset, known := a.Numbers[box.UTCOffset]; known {
		locality = 1 - math.Abs(math.Remainder(offset-h.utcOffset, 24))/12
	}
	sum := w.cpu*score(cmp.Or(past.speed, benchmark(a)), middlingSpeed) +
		w.latency*score(middlingLatency.Seconds(), cmp.Or(past.latency, middlingLatency).Seconds()) +
		w.bandwidth*score(max(a.Numbers[box.Bandwidth], 0), middlingBandwidth) +
		w.reliability*float64(past.returns+1)/float64(past.returns+past.lost+1) +
		w.locality*locality
	return min(max(int(sum/w.total()*classes), 0), classes-1)
}

func score(value, middling float64) float64 { return 1 - middling/(value+middling) }

func (h *hosts) Observe(e backend.Event) {
	switch {
	case e.Kind == backend.Lost:
		past := h.history[e.Member.ID()]
		past.lost++
		h.history[e.Member.ID()] = past
	case e.Kind == backend.Returned && e.Member.Present() && !e.Attempt.Outcome.Failed():
		h.learn(e)
	case e.Kind == backend.BlockEnded:
		delete(h.gauges, e.Block)
	}
}

func (h *hosts) learn(e backend.Event) {
	id, run := e.Member.ID(), e.Attempt
	past := h.history[id]
	past.returns++
	latency := max(run.Returned.Sub(run.Leased)-run.Outcome.WallTime, time.Microsecond)
	past.latency = min(cmp.Or(past.latency, latency), latency)
	if run.Outcome.WallTime > 0 {
		rate, reported := float64(e.Task.Records())/run.Outcome.WallTime.Seconds(), benchmark(e.Member.Attributes())
		g := gauge{h.gauges[e.Block].benchmarks + reported, h.gauges[e.Block].rates + rate}
		h.gauges[e.Block] = g
		past.speed = (cmp.Or(past.speed, reported) + rate/g.rates*g.benchmarks) / 2
	}
	h.history[id] = past

	// A box that another plugin holds back keeps that plugin's reason.
	if standing := h.job.Standing(id); standing.MaxLeases == 0 {
		standing.Reason = fmt.Sprintf("host class %d of %d", h.class(e.Member), classes)
		h.job.SetStanding(id, standing)
	}
}
