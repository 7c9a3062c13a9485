package monitor

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel/inspect"
	"github.com/oddci/oddci/tsmux/tr101290"
)

const (
	// An alarm clears once its fault has been absent for this long, so a burst of errors is one alarm.
	holdTime = 2 * time.Second
	// A PMT, an AIT and a carousel cannot change in the same instant. They may disagree for this long.
	settleTime = time.Second
)

// State says what has happened to an alarm.
type State string

// Each alarm is raised once, and then cleared once.
const (
	Raised  State = "raised"
	Cleared State = "cleared"
)

// Alarm is a check that fails at one place of one input. Input, Check and Subject identify it.
type Alarm struct {
	Time  time.Time `json:"time"`
	Input string    `json:"input"`
	State State     `json:"state"`
	Check string    `json:"check"`
	Name  string    `json:"name"`
	// Priority is 1 to 3, as in TR 101 290, or 4 for a change, which is no fault.
	Priority int    `json:"priority"`
	Subject  string `json:"subject,omitempty"`
	Detail   string `json:"detail"`
	// Seconds counts from the start of monitoring or, in a file, from its first packet.
	Seconds float64 `json:"seconds"`
}

func priorityOf(check string) int {
	switch {
	case check == inspect.CheckInput:
		return 1
	case check == inspect.CheckCarouselChange || check == inspect.CheckApplicationChange:
		return 4
	case check[1] == '.':
		return int(check[0] - '0')
	}
	return 2
}

type alarmKey struct{ check, subject string }

type condition struct {
	Alarm
	first, last time.Duration // when a check found it
	raised      bool
}

// alarms turns the checks of successive periods into alarms.
type alarms struct {
	conditions map[alarmKey]*condition
	raised     map[string]int64 // how many have been, by check
	report     func(Alarm)
}

func newAlarms(report func(Alarm)) alarms {
	return alarms{conditions: map[alarmKey]*condition{}, raised: map[string]int64{}, report: report}
}

// update takes a period's checks. After the last period nothing can settle, so every fault counts.
func (as *alarms) update(checks []tr101290.Check, at time.Duration, last bool) {
	for _, check := range checks {
		settles := !last && (check.ID == inspect.CheckStart || check.ID == inspect.CheckConflict)
		for _, fault := range check.Faults {
			c := as.observe(check, fault, at)
			if !settles || at-c.first >= settleTime {
				as.raise(c, at)
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(as.conditions), func(a, b alarmKey) int {
		return cmp.Or(cmp.Compare(a.check, b.check), cmp.Compare(a.subject, b.subject))
	}) {
		if at-as.conditions[key].last >= holdTime {
			as.clear(key, at)
		}
	}
}

func (as *alarms) observe(check tr101290.Check, fault tr101290.Fault, at time.Duration) *condition {
	key := alarmKey{check.ID, fault.Subject}
	c := as.conditions[key]
	if c == nil {
		c = &condition{first: at}
		as.conditions[key] = c
	}
	c.last = at
	c.Alarm = Alarm{Check: check.ID, Name: check.Name, Priority: priorityOf(check.ID), Subject: fault.Subject, Detail: fault.Detail}
	return c
}

func (as *alarms) raise(c *condition, at time.Duration) {
	if !c.raised {
		c.raised = true
		as.raised[c.Check]++
		as.announce(c.Alarm, Raised, at)
	}
}

func (as *alarms) clear(key alarmKey, at time.Duration) {
	c := as.conditions[key]
	delete(as.conditions, key)
	if c != nil && c.raised {
		as.announce(c.Alarm, Cleared, at)
	}
}

func (as *alarms) announce(alarm Alarm, state State, at time.Duration) {
	alarm.State, alarm.Seconds = state, at.Round(time.Millisecond).Seconds()
	as.report(alarm)
}

// active counts the raised alarms by check.
func (as *alarms) active() map[string]int {
	counts := map[string]int{}
	for _, c := range as.conditions {
		if c.raised {
			counts[c.Check]++
		}
	}
	return counts
}
