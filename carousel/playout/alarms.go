package playout

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// The alarms' names, which monitoring systems rely on.
const (
	alarmInput     = "input"
	alarmOutput    = "output"
	alarmInsertion = "insertion"
	alarmProgram   = "program"
	alarmNulls     = "nulls"
	alarmPMT       = "pmt"
	alarmLate      = "late"
	alarmState     = "state"
	alarmPlan      = "plan"
)

// AlarmNames are those that every plan can raise. Each carousel and feed has one more.
var AlarmNames = []string{alarmInput, alarmOutput, alarmInsertion, alarmProgram, alarmNulls, alarmPMT, alarmLate, alarmState, alarmPlan}

func alarmFeed(name string) string     { return "feed:" + name }
func alarmCarousel(name string) string { return "carousel:" + name }

// Alarm is something that is wrong now.
type Alarm struct {
	Name    string    `json:"name"`
	Message string    `json:"message"`
	Since   time.Time `json:"since"`
}

type alarmSet struct {
	log    zerolog.Logger
	mutex  sync.Mutex
	raised map[string]Alarm
}

// set raises an alarm, or with nil clears it, and logs the change.
func (s *alarmSet) set(name string, problem error) {
	was, changed := s.note(name, problem)
	if changed && problem != nil {
		s.log.Warn().Str("alarm", name).Msg(problem.Error())
	} else if changed {
		s.log.Info().Str("alarm", name).Msgf("over after %v: %s", time.Since(was.Since).Round(100*time.Millisecond), was.Message)
	}
}

// note is set for a problem that has been logged already.
func (s *alarmSet) note(name string, problem error) (was Alarm, changed bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	was, raised := s.raised[name]
	if problem == nil {
		delete(s.raised, name)
		return was, raised
	}
	if s.raised == nil {
		s.raised = map[string]Alarm{}
	}
	s.raised[name] = Alarm{Name: name, Message: problem.Error(), Since: cmp.Or(was.Since, time.Now().UTC())}
	return was, !raised
}

func (s *alarmSet) message(name string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return cmp.Or(s.raised[name].Message, "it ended too soon")
}

func (s *alarmSet) list() []Alarm {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	list := slices.AppendSeq([]Alarm{}, maps.Values(s.raised))
	slices.SortFunc(list, func(a, b Alarm) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Name, b.Name)) })
	return list
}

// SetPlanAlarm says that the plan's file is not what is on air, or with nil that it is.
func (e *Engine) SetPlanAlarm(problem error) { e.alarms.note(alarmPlan, problem) }

// clearAlarmsOf forgets the carousels and feeds that a new plan no longer has.
func (e *Engine) clearAlarmsOf(old, next *Plan) {
	for _, c := range old.Carousels {
		if !slices.ContainsFunc(next.Carousels, func(kept Carousel) bool { return kept.Name == c.Name }) {
			e.alarms.note(alarmCarousel(c.Name), nil)
		}
	}
	for _, f := range old.Feeds {
		if !slices.ContainsFunc(next.Feeds, func(kept Feed) bool { return kept.Name == f.Name }) {
			e.alarms.note(alarmFeed(f.Name), nil)
		}
	}
}
