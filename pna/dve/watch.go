package dve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/oddci/oddci/box"
)

const (
	// A task is measured after firstSample, then at doubling gaps up to
	// sampleInterval. A tiny one costs no sample.
	firstSample    = 10 * time.Millisecond
	sampleInterval = 100 * time.Millisecond
	shareWindow    = time.Second
)

// sample is what the system says of a task. It is zero where it says nothing.
type sample struct {
	cpuTime        time.Duration
	memory         int64
	temp           int64 // bytes in the directories that it can write to
	tooManyThreads bool
}

// watched is a running task, with its limits.
type watched struct {
	kill         func()
	suspend      func(frozen bool) // stops or continues its processes
	freezer      *freezer
	interval     time.Duration // the longest between samples
	start        time.Time
	measure      func() sample
	cpuBefore    time.Duration // what it had used before the task
	time         time.Duration
	memory, temp int64
}

type cpuMark struct{ wall, cpu time.Duration }

// watch measures a task, and kills it at a limit or when ctx ends.
type watch struct {
	watched
	unhook   func() bool
	unfollow func()

	mu         sync.Mutex
	timer      *time.Timer
	frozenAt   time.Time // zero while it runs
	ended      bool
	killed     bool
	fault      box.Fault
	wallTime   time.Duration
	marks      []cpuMark // the samples of the last shareWindow
	peakShare  float64
	peakMemory int64
}

func startWatch(ctx context.Context, task watched) *watch {
	w := &watch{watched: task, marks: []cpuMark{{0, task.cpuBefore}}}
	w.mu.Lock()
	w.timer = time.AfterFunc(min(firstSample, task.time), w.tick)
	w.mu.Unlock()
	w.unhook = context.AfterFunc(ctx, func() { w.stop("") })
	w.unfollow = w.freezer.follow(w.setFrozen)
	return w
}

// setFrozen stops or continues the task, and its clock with it.
func (w *watch) setFrozen(frozen bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.suspend(frozen)
	if frozen {
		w.frozenAt = time.Now()
	} else {
		w.start, w.frozenAt = w.start.Add(time.Since(w.frozenAt)), time.Time{}
	}
}

func (w *watch) elapsed() time.Duration {
	if w.frozenAt.IsZero() {
		return time.Since(w.start)
	}
	return w.frozenAt.Sub(w.start)
}

func (w *watch) tick() {
	now := w.measure()
	if fault := w.record(now); fault != "" {
		w.stop(fault)
	}
}

func (w *watch) record(now sample) box.Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended {
		return ""
	}
	elapsed := w.elapsed()
	next := min(elapsed, w.interval, w.time-elapsed)
	if !w.frozenAt.IsZero() {
		w.suspend(true) // a task can have a timer continue it
		next = sampleInterval
	} else if now.cpuTime > 0 {
		w.mark(cpuMark{elapsed, now.cpuTime})
	}
	w.peakMemory = max(w.peakMemory, now.memory)
	switch {
	case now.memory > w.memory, now.tooManyThreads:
		return box.OutOfMemory
	case now.temp > w.temp:
		return box.TooMuchOutput
	case elapsed >= w.time:
		return box.TimedOut
	}
	w.timer.Reset(next)
	return ""
}

// mark slides the window on, to the shortest span that is still a second long.
func (w *watch) mark(now cpuMark) {
	for len(w.marks) > 1 && now.wall-w.marks[1].wall >= shareWindow {
		w.marks = w.marks[1:]
	}
	if first := w.marks[0]; now.wall-first.wall >= shareWindow {
		w.peakShare = max(w.peakShare, float64(now.cpu-first.cpu)/float64(now.wall-first.wall))
	}
	w.marks = append(w.marks, now)
}

// stop kills the task, unless it has ended.
func (w *watch) stop(fault box.Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.ended && !w.killed {
		w.killed, w.fault = true, fault
		w.kill()
	}
}

// end stops the watch, and reports whether it killed the process.
func (w *watch) end() (killed bool) {
	w.unhook()
	w.unfollow()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.ended, w.wallTime = true, max(w.elapsed(), 1)
	if !w.frozenAt.IsZero() {
		w.suspend(false) // an engine outlives its task
	}
	return w.killed
}

// outcome returns what an ended watch knows, given the process's total CPU time.
// The peak share of a task shorter than a second is its mean.
func (w *watch) outcome(cpuAfter time.Duration) box.Outcome {
	w.mark(cpuMark{w.wallTime, cpuAfter})
	cpuTime := max(cpuAfter-w.cpuBefore, 0)
	return box.Outcome{
		Fault:      w.fault,
		WallTime:   w.wallTime,
		CPUTime:    cpuTime,
		PeakShare:  max(w.peakShare, min(float64(cpuTime)/float64(w.wallTime), 1)),
		PeakMemory: w.peakMemory,
	}
}

// lastCPUTime is that of the latest sample.
func (w *watch) lastCPUTime() time.Duration { return w.marks[len(w.marks)-1].cpu }

func exitCPUTime(state *os.ProcessState) time.Duration { return state.UserTime() + state.SystemTime() }

var errTooMuchOutput = errors.New(string(box.TooMuchOutput))

// limitedOutput passes on a task's stdout, and stops the task at its limit.
type limitedOutput struct {
	to   io.Writer
	left int64
	stop func()
}

func (o *limitedOutput) Write(p []byte) (int, error) {
	o.left -= int64(len(p))
	if o.left < 0 {
		o.stop()
		return 0, errTooMuchOutput
	}
	n, err := o.to.Write(p)
	if err != nil {
		return n, fmt.Errorf("write the task's output: %w", err)
	}
	return n, nil
}
