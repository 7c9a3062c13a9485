// Package terminal is the application life cycle of an HbbTV terminal (TS 102 796, 6.2.2), as a state
// machine that reads no clock and loads nothing.
//
// Invariants:
//   - At most one application runs, and each start has a new Run.Number.
//   - Once the service's AIT is known, a broadcast-related application is in it, with the transport that it came by.
//   - A transport that has failed is not tried again for autostart until the AIT or the service changes.
package terminal

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/tsmux"
)

// An AIT repeats every second. A service that sends none for this long has no applications.
const aitTimeout = 5 * time.Second

// Run is one start of an application.
type Run struct {
	Application
	Number    int
	Transport Transport
	// Parameters is the query and fragment that the application's creator gave.
	Parameters string
	// Loaded is set once the first page has arrived.
	Loaded bool
	// Independent is set if the application belongs to no service.
	Independent bool
}

type attempt struct {
	ID
	Transport
}

// Terminal decides which application runs.
type Terminal struct {
	note    func(string)
	running *Run
	runs    int

	table    []Application
	waiting  bool // for the service's first AIT, until deadline
	deadline time.Duration
	failures map[attempt]string
}

// New returns a terminal without a service. It tells note what it does, and why.
func New(note func(string)) *Terminal { return &Terminal{note: note, failures: map[attempt]string{}} }

// Running returns the application that runs or is loading. Without one its Number is 0.
func (t *Terminal) Running() Run {
	if t.running == nil {
		return Run{}
	}
	return *t.running
}

// Applications returns those of the service.
func (t *Terminal) Applications() []Application { return t.table }

// Problem says why an application cannot start, or returns "".
func (t *Terminal) Problem(app Application) string {
	_, usable := t.transport(app)
	switch {
	case !app.Supported:
		return "it needs more than the basic profile of version " + Version
	case len(app.Transports) == 0:
		return "it has no transport"
	case !usable:
		return t.failures[attempt{app.ID, app.Transports[0]}]
	}
	return ""
}

// Select changes the service at the viewer's wish.
func (t *Terminal) Select(now time.Duration) {
	if t.Running().Independent {
		t.end("the viewer changed the channel")
	}
	t.SelectForApplication(now)
}

// SelectForApplication changes the service at the running application's wish. That makes
// an independent one broadcast-related, so the service must signal it.
func (t *Terminal) SelectForApplication(now time.Duration) {
	t.table, t.waiting, t.deadline = nil, true, now+aitTimeout
	clear(t.failures)
	switch {
	case t.running == nil:
	case t.running.Independent:
		t.running.Independent = false
	case t.running.ServiceBound:
		t.end("it is bound to the previous service")
	case !t.running.Loaded:
		t.end("the channel changed while it was loading")
	}
}

// LeaveService makes the running application broadcast-independent.
func (t *Terminal) LeaveService() {
	if t.running != nil {
		t.running.Independent = true
	}
}

// Advance tells the time.
func (t *Terminal) Advance(now time.Duration) {
	if t.waiting && now >= t.deadline {
		t.Signal(nil)
	}
}

// Signal takes the service's AIT, whenever that changes.
func (t *Terminal) Signal(table []Application) {
	t.table, t.waiting = table, false
	clear(t.failures)
	if t.running != nil && !t.running.Independent {
		t.checkRunning()
	}
	t.autostart()
}

func (t *Terminal) checkRunning() {
	app, signalled := t.find(t.running.ID)
	sameProtocol := func(other Transport) bool { return other.InCarousel() == t.running.Transport.InCarousel() }
	switch {
	case !signalled:
		t.end("the AIT does not list it")
	case app.Control == tsmux.ControlKill || app.Control == tsmux.ControlDestroy:
		t.end("the AIT says " + app.Control.String())
	case !slices.ContainsFunc(app.Transports, sameProtocol):
		t.end("the AIT does not list the transport that it came by")
	default:
		t.running.Application = app
	}
}

// Loaded reports that a run's first page has arrived.
func (t *Terminal) Loaded(run int) {
	if t.isLoading(run) {
		t.running.Loaded = true
		t.note(fmt.Sprintf("%s started from %v", t.running.Name, t.running.Transport))
	}
}

// Failed reports that a run's first page cannot be had. The next transport is tried, and then the next application.
func (t *Terminal) Failed(run int, why string) {
	if !t.isLoading(run) {
		return
	}
	failed := *t.running
	t.running, t.failures[attempt{failed.ID, failed.Transport}] = nil, why
	t.note(fmt.Sprintf("%s did not load: %s", failed.Name, why))
	if !t.start(failed.Application, failed.Parameters) {
		t.autostart()
	}
}

// Create starts an application of the AIT in place of the running one.
func (t *Terminal) Create(id ID, parameters string) error {
	app, signalled := t.find(id)
	switch {
	case t.Running().Independent:
		return errors.New("a broadcast-independent application has no AIT")
	case !signalled:
		return fmt.Errorf("the AIT has no application %d/%d", id.Org, id.App)
	case t.Problem(app) != "":
		return errors.New(t.Problem(app))
	case !app.startable():
		return fmt.Errorf("the AIT says %v", app.Control)
	}
	t.start(app, parameters)
	return nil
}

// CreateIndependent starts an application with one transport, which no AIT on air need list.
func (t *Terminal) CreateIndependent(app Application) {
	t.runs++
	t.running = &Run{Application: app, Number: t.runs, Transport: app.Transports[0], Independent: true}
}

// Exit ends the running application, at its own wish or the viewer's. The autostart one follows.
func (t *Terminal) Exit() {
	t.end("it was closed")
	t.autostart()
}

// Teletext is the teletext key. It starts the teletext application, or ends it if that is running.
func (t *Terminal) Teletext() {
	if t.Running().Teletext {
		t.Exit()
		return
	}
	for _, app := range t.table {
		if app.Teletext && app.startable() && t.start(app, "") {
			return
		}
	}
	t.note("The service has no teletext application that can start")
}

func (t *Terminal) autostart() {
	if t.running != nil {
		return
	}
	byPriority := slices.SortedStableFunc(slices.Values(t.table), func(a, b Application) int { return int(b.Priority) - int(a.Priority) })
	for _, app := range byPriority {
		if app.Control == tsmux.ControlAutostart && app.Supported && t.start(app, "") {
			return
		}
	}
}

// start reports false if the application has no transport left.
func (t *Terminal) start(app Application, parameters string) bool {
	transport, usable := t.transport(app)
	if usable {
		t.runs++
		t.running = &Run{Application: app, Number: t.runs, Transport: transport, Parameters: parameters}
	}
	return usable
}

func (t *Terminal) end(why string) {
	if t.running != nil {
		t.note(fmt.Sprintf("%s ended: %s", t.running.Name, why))
		t.running = nil
	}
}

func (t *Terminal) transport(app Application) (Transport, bool) {
	for _, transport := range app.Transports {
		if _, failed := t.failures[attempt{app.ID, transport}]; !failed {
			return transport, true
		}
	}
	return Transport{}, false
}

func (t *Terminal) find(id ID) (Application, bool) {
	for _, app := range t.table {
		if app.ID == id {
			return app, true
		}
	}
	return Application{}, false
}

func (t *Terminal) isLoading(run int) bool {
	return t.running != nil && t.running.Number == run && !t.running.Loaded
}
