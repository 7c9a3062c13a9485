// Package velocity sizes each task to the box that gets it, by the weighted
// velocity rule. Every box first runs the same small test task. After each
// result its velocity is w1 × average + w2 × peak, in records a second, and its
// next task is what it gets through in the period T.
package velocity

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/oddci/oddci/backend"
)

// Name is the plugin's name. It sizes the blocks whose chunk is auto. Its settings:
//
//	period   T, how long a task should take (1m)
//	average  w1, the weight of the average velocity (0.75, or what peak leaves)
//	peak     w2, the weight of the peak velocity (0.25, or what average leaves)
//	test     the records in the test task (1)
const Name = "velocity"

func init() { backend.Register(Name, newPlugin) }

type sizer struct {
	job        backend.Job
	period     time.Duration
	peakWeight float64
	test       int
	blocks     map[backend.Block]*pace
}

func newPlugin(job backend.Job, settings backend.Settings) (backend.Plugin, error) {
	s := &sizer{job: job, period: time.Minute, peakWeight: 0.25, test: 1, blocks: map[backend.Block]*pace{}}
	var averageWeight float64
	err := settings.Read(backend.Duration("period", &s.period), backend.Number("average", &averageWeight),
		backend.Number("peak", &s.peakWeight), backend.Count("test", &s.test))
	if _, set := settings["average"]; !set {
		averageWeight = max(1-s.peakWeight, 0)
	} else if _, set := settings["peak"]; !set {
		s.peakWeight = max(1-averageWeight, 0)
	}
	switch {
	case err != nil:
		return backend.Plugin{}, err
	case math.Abs(averageWeight+s.peakWeight-1) > 1e-6:
		return backend.Plugin{}, fmt.Errorf("the weights %v and %v must add up to 1", averageWeight, s.peakWeight)
	case s.period == 0 || s.test == 0:
		return backend.Plugin{}, errors.New("period and test must be above 0")
	}
	return backend.Plugin{Sizer: s, Observer: s}, nil
}

func (s *sizer) Adapts(b backend.Block) bool { return b.Spec().AutoChunk }

func (s *sizer) Records(b backend.Block, m backend.Member) int64 {
	p := s.blocks[b]
	if p == nil || p.boxes[m].velocity == 0 {
		return int64(s.test)
	}
	period := s.period
	if limit := b.Spec().Limits.Time; limit > 0 {
		period = min(period, limit/timeMargin)
	}
	records := p.boxes[m].velocity * min(period.Seconds(), p.tailSeconds(b))
	return int64(math.Round(min(records, p.recordsThatFit(b), backend.MaxRecords)))
}

// timeMargin is how many times slower than expected a task may run before it
// meets the block's time limit.
const timeMargin = 4

func (s *sizer) Observe(e backend.Event) {
	switch e.Kind {
	case backend.Returned:
		if e.Block.Spec().AutoChunk && !e.Attempt.Outcome.Failed() && e.Member.Present() {
			s.learn(e)
		}
	case backend.MemberLeft:
		for _, p := range s.blocks {
			p.forget(e.Member)
		}
	case backend.BlockEnded:
		delete(s.blocks, e.Block)
	}
}

func (s *sizer) learn(e backend.Event) {
	if s.blocks[e.Block] == nil {
		s.blocks[e.Block] = newPace()
	}
	average, peak := measure(e.Task.Records(), e.Attempt)
	velocity := (1-s.peakWeight)*average + s.peakWeight*peak
	s.blocks[e.Block].record(e, velocity)

	// A box that another plugin holds back keeps that plugin's reason.
	if standing := s.job.Standing(e.Member.ID()); standing.MaxLeases == 0 {
		standing.Reason = fmt.Sprintf("%.4g records/s (average %.4g, peak %.4g)", velocity, average, peak)
		s.job.SetStanding(e.Member.ID(), standing)
	}
}

// measure returns the velocities of a run in records a second. The peak is what
// the box would do with its best second's share of the processor all the time.
func measure(records int64, run backend.Attempt) (average, peak float64) {
	elapsed := run.Outcome.WallTime
	if elapsed <= 0 {
		elapsed = max(run.Returned.Sub(run.Leased), time.Millisecond)
	}
	average = float64(records) / elapsed.Seconds()
	if run.Outcome.CPUTime <= 0 || !(run.Outcome.PeakShare > 0) {
		return average, average
	}
	peak = float64(records) / run.Outcome.CPUTime.Seconds() * run.Outcome.PeakShare
	return average, min(max(peak, average), maxPeakRatio*average)
}

// maxPeakRatio keeps a task that hardly used the processor from looking boundlessly fast.
const maxPeakRatio = 4
