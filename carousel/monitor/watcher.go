package monitor

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/oddci/oddci/carousel/inspect"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

// The checks are made at this interval.
const period = 250 * time.Millisecond

// watcher decides the alarms of one input. It is handed packets and the time since monitoring began.
//
// While the input is lost, no other alarm is raised or cleared: nothing is known of them.
type watcher struct {
	mutex    sync.Mutex // held by the callers of all methods
	name     string
	rules    inspect.Rules
	analyser *inspect.Analyser
	clock    clock
	alarms   alarms
	framing  tsmux.ReaderStats

	up, everUp bool
	lastPacket time.Duration
	errors     map[string]float64 // by check
}

func newWatcher(name string, rules inspect.Rules, report func(Alarm)) *watcher {
	w := &watcher{name: name, rules: rules, analyser: inspect.NewAnalyser(rules), errors: map[string]float64{}}
	w.clock.feed = w.analyser.Feed
	w.alarms = newAlarms(func(alarm Alarm) {
		alarm.Input = name
		report(alarm)
	})
	return w
}

// receive takes a live input's next packet.
func (w *watcher) receive(p *tsmux.Packet, at time.Duration) {
	if !w.up {
		w.clock.resume(at)
		key := alarmKey{check: inspect.CheckInput}
		if c := w.alarms.conditions[key]; c != nil {
			c.Detail = fmt.Sprintf("back after %v", (at - w.lastPacket).Round(10*time.Millisecond))
		}
		w.alarms.clear(key, at)
	}
	w.up, w.everUp, w.lastPacket = true, true, at
	w.clock.add(p, at)
}

// tick ends a live input's period.
func (w *watcher) tick(at time.Duration) {
	w.clock.tick(at)
	limit := inspect.SilenceLimit
	if !w.everUp {
		limit += inspect.ConnectTime
	}
	if at-w.lastPacket > limit {
		w.lose(fmt.Sprintf("no packet for %v", limit), at)
	} else if w.up && w.clock.now > 0 {
		w.endPeriod(at, false)
	}
}

// lose raises the alarm that a live input is lost, unless that is raised.
func (w *watcher) lose(cause string, at time.Duration) {
	w.flush(at)
	w.up = false
	if !slices.Contains(w.rules.Ignore, inspect.CheckInput) {
		check := tr101290.Check{ID: inspect.CheckInput, Name: "Input lost"}
		w.alarms.raise(w.alarms.observe(check, tr101290.Fault{Detail: cause}, at), at)
	}
}

// flush reports the faults of a live input's last packets.
func (w *watcher) flush(at time.Duration) {
	w.clock.releaseAsArrived()
	if w.up && w.clock.now > 0 {
		w.endPeriod(at, false)
	}
}

func (w *watcher) endPeriod(at time.Duration, last bool) {
	checks := w.analyser.EndPeriod(w.framing)
	for _, c := range checks {
		if slices.Contains(countedChecks, c.ID) {
			w.errors[c.ID] += c.Measured
		}
	}
	w.alarms.update(checks, at, last)
}
