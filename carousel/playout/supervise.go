package playout

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	superviseInterval = 200 * time.Millisecond
	// An input or a feed that brings nothing for this long is lost.
	maxSilence = time.Second
)

// supervise raises and clears the alarms, and keeps what is on air in step with the input and the feeds.
func (e *Engine) supervise() {
	ticker := time.NewTicker(superviseInterval)
	defer ticker.Stop()
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
		case <-e.wake:
		}
		e.checkStreams()
		// A change that takes long must not hold up the alarms.
		if e.changing.TryLock() {
			e.reconcile()
			e.changing.Unlock()
		}
	}
}

func (e *Engine) wakeSupervisor() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

func (e *Engine) inputLost() bool {
	since := e.meter.waitingSince.Load()
	return since != nil && time.Since(*since) > maxSilence
}

func (e *Engine) checkStreams() {
	var lost error
	if e.inputLost() {
		lost = fmt.Errorf("the input is lost: nothing comes from %s", tsio.Redact(e.view.Load().plan.From))
	}
	e.alarms.set(alarmInput, lost)
	if outputs := e.outputs.Load(); outputs != nil {
		e.alarms.note(alarmOutput, outputs.failure())
	}
}

func (e *Engine) reconcile() {
	if inserter := e.inserter.Load(); inserter != nil {
		status := inserter.Status()
		e.dirty = e.dirty || status.InputChanges != e.inputChanges
		e.noteInsertion(status)
	}
	e.retry()
	if e.isOnAir() {
		e.followFeeds()
		e.logStarts()
	}
	e.alarms.set(alarmState, e.state.saveTables())
}

// retry airs the wanted plan if it is not on air.
func (e *Engine) retry() {
	if e.isOnAir() && e.dirty || !e.isOnAir() && e.surveyed.Load() {
		_ = e.airWanted() // it has raised the alarm
	}
}

func (e *Engine) airWanted() error {
	err := e.air(e.wanted)
	e.dirty = err != nil
	switch {
	case err == nil:
		e.alarms.set(alarmInsertion, nil)
	case e.isOnAir():
		e.alarms.set(alarmInsertion, fmt.Errorf("the plan no longer fits the multiplex: %w", err))
	case e.liveInput.Load() && !errors.Is(err, tsmux.ErrSurveying):
		e.alarms.set(alarmInsertion, fmt.Errorf("the input passes unchanged until the plan fits it: %w", err))
	}
	return err
}

// noteInsertion keeps the alarms for what the inserter has logged itself.
func (e *Engine) noteInsertion(status tsmux.InsertStatus) {
	var shortage, pmt, late error
	if status.Shortage {
		shortage = fmt.Errorf("too few null packets: %w", &tsmux.RateError{Needed: status.Needed, Available: status.NullRate})
	}
	for _, program := range status.Programs {
		if slices.Contains(e.view.Load().programs(), program.Number) {
			pmt = errors.Join(pmt, program.Problem)
		}
	}
	const lateAlarmTime = 10 * time.Second
	if status.Late != e.late {
		e.late, e.lateAt = status.Late, time.Now()
	}
	if e.late > 0 && time.Since(e.lateAt) < lateAlarmTime {
		late = errors.New("pictures arrive after they are due, since the input exceeds the multiplex rate: raise it")
	}
	e.alarms.note(alarmNulls, shortage)
	e.alarms.note(alarmPMT, pmt)
	e.alarms.set(alarmLate, late)
}

func (v *view) programs() []uint16 {
	if v.layout == nil {
		return nil
	}
	return v.layout.programs
}

// followFeeds airs what each feed now signals. One that does not fit holds up nothing else.
func (e *Engine) followFeeds() {
	for i, f := range e.wanted.feeds {
		latest, problem := f.latest()
		if accepted := f.accepted; latest != accepted {
			f.accepted = latest
			if err := e.air(e.wanted); err != nil {
				f.accepted, problem = accepted, fmt.Errorf("does not fit: %w", err)
			}
		}
		name := e.wanted.plan.Feeds[i].Name
		if problem != nil {
			problem = fmt.Errorf("feed %q %w", name, problem)
		}
		e.alarms.set(alarmFeed(name), problem)
	}
}
