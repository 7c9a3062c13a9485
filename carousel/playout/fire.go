package playout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel"
)

const (
	// An event belongs to a moment of the programme, so one that cannot air within this time is dropped.
	maxEventDelay = time.Second
	// An event that comes as the engine starts waits for the survey.
	startGrace = 3 * time.Second
)

// ErrMissed means that an event was dropped, because it could not air in time.
var ErrMissed = errors.New("the event could not go on air within a second, and is dropped")

// Event is a stream event of one of the plan's carousels.
type Event struct {
	Carousel string
	ID       uint16
	Data     []byte
}

// FindEvent returns the event with a name or a number. The carousel may be left out if only one has it.
func (e *Engine) FindEvent(carouselName, name string) (Event, error) {
	var found []Event
	for _, c := range e.view.Load().plan.Carousels {
		names, _ := namesOf(c.EventObjects) // the plan has been checked
		id, err := names.resolve(name)
		if err == nil && c.Config.Events && (carouselName == "" || c.Name == carouselName) {
			found = append(found, Event{Carousel: c.Name, ID: id})
		}
	}
	switch len(found) {
	case 0:
		return Event{}, fmt.Errorf("the event %q is %w: declare it under its carousel's events", name, ErrUnknown)
	case 1:
		return found[0], nil
	}
	return Event{}, fmt.Errorf("carousels %q and %q both have the event %q: name the carousel", found[0].Carousel, found[1].Carousel, name)
}

// Fire sends an event now, and returns once it is in the stream. Otherwise it is dropped, with [ErrMissed].
func (e *Engine) Fire(ctx context.Context, event Event) error {
	firing, err := e.queue(event, 0)
	if err == nil {
		err = e.await(ctx, firing)
	}
	if err != nil && ctx.Err() == nil {
		e.log.Warn().Msgf("event %d: %v", event.ID, err)
	}
	return err
}

func (e *Engine) queue(event Event, at time.Duration) (*carousel.Firing, error) {
	e.firing.Lock()
	defer e.firing.Unlock()
	l := e.view.Load().layout
	switch {
	case at == 0 && e.inputLost():
		return nil, fmt.Errorf("%w: the input is lost", ErrMissed)
	case l == nil:
		return nil, fmt.Errorf("%w: nothing is inserted yet", ErrMissed)
	}
	p := l.part(event.Carousel)
	if p == nil || p.sender == nil {
		return nil, fmt.Errorf("the carousel %q is %w", event.Carousel, ErrUnknown)
	}
	return p.sender.Queue(at, event.ID, event.Data)
}

func (e *Engine) await(ctx context.Context, firing *carousel.Firing) error {
	select {
	case <-firing.Aired():
	case <-ctx.Done():
	case <-e.ctx.Done():
	case <-time.After(maxEventDelay):
	}
	withdrawn := firing.Cancel()
	if withdrawn && ctx.Err() != nil {
		return ctx.Err()
	} else if withdrawn {
		return fmt.Errorf("%w: the input is lost, or has no null packets", ErrMissed)
	}
	return nil
}

// fireLine fires an event line of a pipe, and does not wait for it to air.
func (e *Engine) fireLine(line event) error {
	event := Event{Carousel: e.view.Load().plan.Carousels[0].Name, ID: line.id, Data: slices.Clone(line.data)}
	report := func(err error) {
		if err != nil && e.ctx.Err() == nil {
			e.log.Warn().Msgf("event %d: %v", line.id, err)
		}
	}
	if line.at > 0 && !e.isOnAir() {
		go func() {
			select {
			case <-e.onAir:
				_, err := e.queue(event, line.at)
				report(err)
			case <-e.ctx.Done():
			}
		}()
		return nil
	}
	select {
	case <-e.onAir:
	case <-time.After(time.Until(e.created.Add(startGrace))):
	}
	firing, err := e.queue(event, line.at)
	if err == nil && line.at == 0 {
		go func() { report(e.await(e.ctx, firing)) }()
	}
	return err
}
