package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/oddci/oddci/provider/internal/rest"
)

const (
	tick = time.Second

	probeAfter  = 2 * time.Second // of silence, and between probes
	noticeAfter = 4 * time.Second
	slowAfter   = 10 * time.Second

	// A station that does not answer probes either gets the caller's patience, within these bounds.
	shortestTimeout, longestTimeout = 5 * time.Second, time.Minute
	// One that does may be storing the largest upload.
	slowTimeout = 5 * time.Minute
)

// watchdog ends a request on which nothing moves. Silence alone does not tell a frozen
// station from a busy one, so it probes /healthz meanwhile. It counts ticks and not
// time, so that a client that was suspended does not blame the station.
type watchdog struct {
	client  *Client
	request request
	timeout time.Duration
	stop    context.CancelCauseFunc

	paused  atomic.Bool  // the caller is busy with what it has read
	silent  atomic.Int64 // ticks since a byte of the request or its answer moved
	unheard atomic.Int64 // and since that or a good answer to a probe
	refusal atomic.Pointer[string]
}

// timeoutError is why a watchdog ended a request.
type timeoutError struct {
	what  string
	after time.Duration
}

func (e *timeoutError) Error() string { return fmt.Sprintf("%s (waited %s)", e.what, e.after) }

// watch returns the context for a request, which lasts until the watchdog's stop.
func (c *Client) watch(ctx context.Context, r request, timeout time.Duration) (context.Context, *watchdog) {
	w := &watchdog{client: c, request: r, timeout: timeout}
	ctx, w.stop = context.WithCancelCause(ctx)
	start := time.AfterFunc(tick, func() { w.run(ctx) }) // most requests end sooner
	context.AfterFunc(ctx, func() { start.Stop() })
	return ctx, w
}

func (w *watchdog) moved() {
	w.silent.Store(0)
	w.unheard.Store(0)
}

func (w *watchdog) run(ctx context.Context) {
	go w.probeWhileSilent(ctx)
	for running := true; running; running = sleep(ctx, tick) {
		if w.paused.Load() {
			continue
		}
		overdue := time.Duration(w.silent.Add(1))*tick - w.request.held
		switch unheard := time.Duration(w.unheard.Add(1)) * tick; {
		case unheard >= w.timeout:
			w.stop(&timeoutError{w.symptom(), unheard})
		case overdue >= slowTimeout:
			w.stop(&timeoutError{"it is up, but does not answer " + w.what(), overdue})
		case unheard == noticeAfter:
			w.notify("waiting for the station at %s: %s", w.client.config.URL, w.symptom())
		case overdue == slowAfter && unheard < noticeAfter:
			w.notify("the station at %s is up, but slow to answer %s; waiting up to %s", w.client.config.URL, w.what(), slowTimeout)
		}
	}
}

func (w *watchdog) what() string {
	path, _, _ := strings.Cut(w.request.path, "?")
	return w.request.method + " " + path
}

func (w *watchdog) symptom() string {
	if refusal := w.refusal.Load(); refusal != nil {
		return *refusal
	}
	return "it does not answer " + w.what()
}

func (w *watchdog) notify(format string, args ...any) {
	if stalled := w.client.config.Stalled; stalled != nil {
		stalled(fmt.Sprintf(format, args...))
	}
}

func (w *watchdog) probeWhileSilent(ctx context.Context) {
	for sleep(ctx, tick) {
		if time.Duration(w.unheard.Load())*tick >= probeAfter && w.probe(ctx) {
			w.unheard.Store(0)
		}
	}
}

// probe reports whether the station is at work. A proxy's answer for it does not count.
func (w *watchdog) probe(ctx context.Context) bool {
	w.refusal.Store(nil)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.client.config.URL+"/healthz", nil)
	if err != nil {
		return false
	}
	response, err := w.client.config.HTTP.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxProblem)) // the status decides
	if response.StatusCode < http.StatusInternalServerError {
		return true
	}
	var problem rest.Problem
	if json.Unmarshal(body, &problem) == nil && problem.Message != "" {
		w.refusal.Store(&problem.Message)
	}
	return false
}

func sleep(ctx context.Context, d time.Duration) (slept bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}

// upload is a request's body, which the transport reads as the station takes it.
type upload struct {
	io.Reader
	watchdog *watchdog
}

func (u upload) Read(p []byte) (int, error) {
	u.watchdog.moved()
	return u.Reader.Read(p)
}
