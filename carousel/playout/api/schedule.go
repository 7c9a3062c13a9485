package api

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/oddci/oddci/carousel/playout"
)

const (
	stateScheduled = "scheduled"
	stateAired     = "aired"
	stateMissed    = "missed"
	stateCancelled = "cancelled"

	maxScheduled = 10_000
	maxFinished  = 1000
	// The wall clock may be set meanwhile, so a long wait looks at it this often.
	clockCheck = time.Second
)

// schedule fires events by the wall clock, and remembers what became of them.
type schedule struct {
	ctx  context.Context
	fire func(context.Context, playout.Event) error

	mutex    sync.Mutex
	events   map[int64]*scheduledEvent
	finished []int64 // oldest first
	last     int64
	counts   map[string]int
}

type eventRecord struct {
	Number   int64     `json:"number"`
	Carousel string    `json:"carousel"`
	Name     string    `json:"name"`
	ID       uint16    `json:"id"`
	At       time.Time `json:"at"`
	State    string    `json:"state"`
	AiredAt  time.Time `json:"aired_at,omitzero"`
	Error    string    `json:"error,omitempty"`
}

type scheduledEvent struct {
	eventRecord
	cancel context.CancelFunc
	done   chan struct{}
	// previous is the latest event with the same id and time, which goes first.
	previous *scheduledEvent
}

func newSchedule(ctx context.Context, fire func(context.Context, playout.Event) error) *schedule {
	// Numbers begin at the time, so that a number from before a restart never names another event.
	return &schedule{ctx: ctx, fire: fire, events: map[int64]*scheduledEvent{}, counts: map[string]int{}, last: time.Now().UnixMilli()}
}

func (s *schedule) add(event playout.Event, name string, at time.Time) (*scheduledEvent, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.events)-len(s.finished) >= maxScheduled {
		return nil, refuse(http.StatusTooManyRequests, "%d events are scheduled already: cancel some, or send this one later", maxScheduled)
	}
	s.last++
	ctx, cancel := context.WithCancel(s.ctx)
	e := &scheduledEvent{
		eventRecord: eventRecord{Number: s.last, Carousel: event.Carousel, Name: name, ID: event.ID, At: at.UTC(), State: stateScheduled},
		cancel:      cancel, done: make(chan struct{}),
	}
	for _, other := range s.events {
		if other.ID == e.ID && other.At.Equal(e.At) && (e.previous == nil || other.Number > e.previous.Number) {
			e.previous = other
		}
	}
	s.events[e.Number] = e
	go func() {
		defer cancel()
		s.finish(e, s.fireAt(ctx, e, event))
	}()
	return e, nil
}

func (s *schedule) fireAt(ctx context.Context, e *scheduledEvent, event playout.Event) error {
	for time.Until(e.At) > 0 && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Until(e.At), clockCheck)):
		}
	}
	if e.previous != nil {
		e.previous.wait(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if time.Since(e.At) > 2*maxLateness {
		return playout.ErrMissed
	}
	return s.fire(ctx, event)
}

func (s *schedule) finish(e *scheduledEvent, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case err == nil:
		e.State, e.AiredAt = stateAired, time.Now().UTC()
	case errors.Is(err, context.Canceled):
		e.State = stateCancelled
	default:
		e.State, e.Error = stateMissed, err.Error()
	}
	s.counts[e.State]++
	e.previous = nil
	close(e.done)
	s.finished = append(s.finished, e.Number)
	if len(s.finished) > maxFinished {
		delete(s.events, s.finished[0])
		s.finished = s.finished[1:]
	}
}

func (e *scheduledEvent) wait(ctx context.Context) {
	select {
	case <-e.done:
	case <-ctx.Done():
	}
}

func (s *schedule) find(number int64) *scheduledEvent {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.events[number]
}

func (s *schedule) record(e *scheduledEvent) eventRecord {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return e.eventRecord
}

// records lists the newest first.
func (s *schedule) records() []eventRecord {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	records := []eventRecord{}
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(s.events))) {
		records = append(records, s.events[number].eventRecord)
	}
	return records
}

func (s *schedule) count(state string) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.counts[state]
}
