// Package playout puts a plan on air: carousels, feeds and applications, in a multiplex of
// their own or inside another. While it runs it follows directories, fires stream events and
// takes new plans.
//
// It is not a stable API, and may change in any release.
package playout

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Options say how an engine runs.
type Options struct {
	// Paced sends in real time. A stream for the network, and one with feeds, always is.
	Paced bool
	// Loop plays an input file over and over.
	Loop bool
	// For, if set, ends the stream after so much time.
	For time.Duration
	// Cycles, if set, ends a multiplex of its own once each carousel has been sent so often.
	Cycles int
	// Hurry, if set, lets the stream run ahead of real time while it returns true.
	Hurry func() bool
	// Output, if set, takes the place of the plan's addresses.
	Output io.Writer

	// StateDir keeps the version numbers from one run to the next.
	StateDir string
	// DefaultStateDir stands in for it, for live output only. If it cannot be used, that only warns.
	DefaultStateDir string
	// Events is the address of event lines for the first carousel, if there are any.
	Events string
	Log    zerolog.Logger
}

// StartError is a fault of the settings or the input, found before anything was inserted or sent.
type StartError struct{ error }

func (e StartError) Unwrap() error { return e.error }

// Engine keeps a plan on air. Its methods may be called from any goroutine.
//
// Invariants:
//   - A live input always passes. What cannot be inserted raises an alarm, and is tried again.
//   - A plan goes on air whole or not at all, and what it leaves unchanged keeps its PID and version.
//   - The stream never waits for a change to be built, once it is on air.
type Engine struct {
	options Options
	log     zerolog.Logger
	state   *stateStore
	alarms  alarmSet
	events  *eventSource
	created time.Time
	// ctx ends the goroutines of background when the engine is closed.
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup

	// changing serialises changes, and guards the fields up to firing.
	changing     sync.Mutex
	wanted       *content
	multiplex    *carousel.Multiplex
	dirty        bool // what is on air is not what is wanted
	inputChanges int
	late         int64 // PES packets, as last seen
	lateAt       time.Time
	starts       map[uint16]string // what was last logged of each program
	// firing keeps events from a sender whose versions are being handed to another.
	firing sync.Mutex

	inserter  atomic.Pointer[tsmux.Inserter]
	outputs   atomic.Pointer[Outputs]
	view      atomic.Pointer[view]
	onAir     chan struct{} // closed by the first plan that goes on air
	wake      chan struct{}
	liveInput atomic.Bool // set while the input must pass whatever happens
	surveyed  atomic.Bool // set once the supervisor is to start the insertion
	meter     meter
}

// New reads and checks a plan with its directories and events. The engine must be closed.
func New(plan Plan, options Options) (*Engine, error) {
	e := &Engine{
		options: options, log: options.Log, alarms: alarmSet{log: options.Log}, created: time.Now(),
		onAir: make(chan struct{}), wake: make(chan struct{}, 1), starts: map[uint16]string{},
	}
	e.options.Paced = options.Paced || len(plan.Feeds) > 0 || slices.ContainsFunc(plan.To, tsio.IsNetwork)
	if plan.From != "" || len(plan.Feeds) > 0 {
		e.options.Cycles = 0
	}
	if err := e.prepare(plan); err != nil {
		return nil, StartError{err}
	}
	e.ctx, e.cancel = context.WithCancel(e.log.WithContext(context.Background()))
	e.publish(nil)
	return e, nil
}

func (e *Engine) prepare(plan Plan) (err error) {
	if err := cmp.Or(plan.at(plan.Lines["from"], tsio.Check(plan.From)), plan.at(plan.Lines["to"], checkAddresses(plan.From, plan.To))); err != nil {
		return err
	}
	if e.wanted, err = e.load(plan); err != nil {
		return err
	}
	if err := e.rehearse(e.wanted, false); err != nil {
		return err
	}
	var objects []carousel.File
	if len(plan.Carousels) > 0 {
		objects = plan.Carousels[0].EventObjects
	}
	liveOutput := e.options.Paced || isUnbuffered(plan.From)
	mayWait := liveOutput || plan.From != "" && !modeOf(plan.From).IsRegular() || plan.From != "" && !writesFiles(plan.To)
	if e.events, err = newEventSource(e.options.Events, objects, mayWait && e.options.Cycles == 0, e.log); err != nil {
		return err
	}
	if e.options.StateDir == "" && e.options.DefaultStateDir != "" && liveOutput {
		e.state = openDefaultState(e.options.DefaultStateDir, e.log)
		return nil
	}
	e.state, err = openState(e.options.StateDir)
	return err
}

// Close ends the engine's goroutines, and gives up its state directory.
func (e *Engine) Close() {
	e.cancel()
	e.background.Wait()
	e.changing.Lock()
	defer e.changing.Unlock()
	if err := errors.Join(e.state.saveTables(), e.state.close()); err != nil {
		e.log.Warn().Msgf("leaving the state directory: %v", err)
	}
}

// StateDir returns the directory that the engine has to itself, if any.
func (e *Engine) StateDir() string { return e.state.path }

// Apply puts another plan on air, and reads its directories anew. After an error the last good plan stays.
// While insertion waits for the input, the plan is only checked, and takes the waiting one's place.
func (e *Engine) Apply(plan Plan) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	if err := plan.checkSameStream(e.wanted.plan); err != nil {
		return err
	}
	next, err := e.load(plan)
	if err != nil {
		return err
	}
	return e.replace(next)
}

// ErrUnknown means that the plan has no carousel, event or application of that name.
var ErrUnknown = errors.New("not in the plan")

// SetControl changes the control code of an application, on all its programs.
func (e *Engine) SetControl(orgID uint32, id uint16, control tsmux.Control) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	plan, found := *e.wanted.plan, false
	plan.Applications = slices.Clone(plan.Applications)
	for i := range plan.Applications {
		if app := &plan.Applications[i]; app.OrgID == orgID && app.ID == id {
			app.Control, found = control, true
			if _, err := app.Profile.Signal(app.Application, 0); err != nil {
				return err
			}
		}
	}
	if !found {
		return ErrUnknown
	}
	return e.replace(&content{plan: &plan, sources: e.wanted.sources, feeds: e.wanted.feeds, revision: e.wanted.revision + 1})
}

// SetSender replaces the [Carousel.Sender] of a carousel. With nil the carousel
// falls silent, and its signalling stays as it is.
func (e *Engine) SetSender(name string, sender *carousel.Sender) {
	e.changing.Lock()
	defer e.changing.Unlock()
	if source := e.wanted.source(name); source != nil && source.Sender != nil {
		source.setSender(sender)
		e.dirty = true
		e.retry()
	}
}

func (e *Engine) replace(next *content) error {
	err := e.openFeeds(next)
	if err == nil && e.isOnAir() {
		err = e.air(next)
	} else if err == nil {
		err = e.rehearse(next, false)
	}
	if err != nil {
		next.release(e.wanted)
		return err
	}
	e.wanted.release(next)
	e.clearAlarmsOf(e.wanted.plan, next.plan)
	e.wanted, e.dirty = next, !e.isOnAir()
	e.watchDirectories()
	e.publish(e.view.Load().layout)
	if e.isOnAir() {
		e.alarms.set(alarmInsertion, nil)
	}
	return nil
}

func (e *Engine) isOnAir() bool {
	select {
	case <-e.onAir:
		return true
	default:
		return false
	}
}

// view is what readers see of the engine, so that they need not wait for a change.
type view struct {
	plan     *Plan
	revision int
	feeds    []*feed
	layout   *layout // nil until a plan is on air
}

func (e *Engine) publish(l *layout) {
	e.view.Store(&view{plan: e.wanted.plan, revision: e.wanted.revision, feeds: e.wanted.feeds, layout: l})
}
