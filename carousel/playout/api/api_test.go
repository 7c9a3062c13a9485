package api

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/carousel/playout/planfile"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

const (
	token = "a-token-for-the-tests"
	plan  = `carousels:
  cues: {events: {cues: {goal: 1}}}
applications:
  - {name: "<b>Menu", profile: hbbtv, url: "https://example.com/", org-id: 19}
`
)

type client struct {
	t       *testing.T
	handler http.Handler
}

// onAir runs a test against an engine in virtual time, and returns the stream.
func onAir(t *testing.T, test func(client)) []byte {
	path := filepath.Join(t.TempDir(), "plan.yaml")
	testenv.Check(t, os.WriteFile(path, []byte(plan), 0o666))
	var stream bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		keeper := testenv.Must(planfile.Open(planfile.Config{Path: path, Options: playout.Options{Paced: true, Output: &stream}}))
		defer keeper.Close()
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- keeper.Run(ctx) }()
		time.Sleep(2 * time.Second)
		test(client{t, New(ctx, keeper, token)})
		time.Sleep(time.Second)
		stop()
		testenv.Check(t, <-done)
	})
	return stream.Bytes()
}

func (c client) send(request, body, authorization string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequestWithContext(c.t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", authorization)
	c.handler.ServeHTTP(w, r)
	return w
}

func (c client) expect(request, body string, status int, text string) http.Header {
	c.t.Helper()
	w := c.send(request, body, "Bearer "+token)
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		c.t.Errorf("%s: want %d with %q, got %d %s", request, status, text, w.Code, w.Body)
	}
	return w.Header()
}

func TestOnlyHealthAndMetricsNeedNoToken(t *testing.T) {
	const password = "Basic eDphLXRva2VuLWZvci10aGUtdGVzdHM="
	onAir(t, func(c client) {
		for request, want := range map[string][3]int{
			"GET /": {401, 401, 200}, "GET /api/v1/status": {401, 401, 200}, "GET /api/v1/plan": {401, 401, 200},
			"PUT /api/v1/plan": {401, 401, 401}, "POST /api/v1/events": {401, 401, 401}, "PUT /api/v1/applications/19/1/control": {401, 401, 401},
			"GET /healthz": {200, 200, 200}, "GET /metrics": {200, 200, 200},
		} {
			if got := [3]int{c.send(request, "", "").Code, c.send(request, "", "Bearer wrong").Code, c.send(request, "", password).Code}; got != want {
				t.Errorf("%s: %v", request, got)
			}
		}
	})
}

func TestPlansAndControlCodes(t *testing.T) {
	onAir(t, func(c client) {
		c.expect("GET /", "", 200, "&lt;b&gt;Menu")
		c.expect("PUT /api/v1/applications/19/1/control", `{"control": "kill"}`, 200, `"control":"KILL"`)
		c.expect("PUT /api/v1/applications/19/2/control", `{"control": "kill"}`, 404, "not in the plan")
		c.expect("PUT /api/v1/applications/19/1/control", `{"control": "die"}`, 422, "want one of autostart")
		c.expect("PUT /api/v1/plan", strings.Replace(plan, "19", "x", 1), 422, `"line":4`)
		c.expect("PUT /api/v1/plan", "from: udp://127.0.0.1:1234\n"+plan, 422, "line 1: from cannot change on air")
		c.expect("GET /api/v1/plan", "", 200, plan)
		c.expect("PUT /api/v1/plan", strings.Replace(plan, "<b>Menu", "News", 1), 200, `"name":"News"`)
		c.expect("GET /metrics", "", 200, "oddci_playout_plan_revision 3")
		c.expect("POST /api/v1/plan/reload", "", 200, `Menu`)
	})
}

func TestEventsAreAcknowledgedOnAir(t *testing.T) {
	stream := onAir(t, func(c client) {
		later := func(text string, d time.Duration) string {
			return fmt.Sprintf(`{"name": "goal", "text": %q, "at": %q}`, text, time.Now().Add(d).Format(time.RFC3339Nano))
		}
		c.expect("POST /api/v1/events", `{"name": "goal", "text": "now"}`, 200, `"state":"aired"`)
		first := c.expect("POST /api/v1/events", later("at 5 s", 3*time.Second), 202, `"state":"scheduled"`).Get("Location")
		second := c.expect("POST /api/v1/events", later("never", 4*time.Second), 202, "").Get("Location")
		c.expect("DELETE "+second, "", 200, `"state":"cancelled"`)
		c.expect("GET "+first+"?wait=true", "", 200, `"state":"aired"`)
		c.expect("DELETE "+first, "", 409, "has aired")
		c.expect("POST /api/v1/events?wait=true", later("at 7 s", 2*time.Second), 200, `"aired_at"`)
		c.expect("POST /api/v1/events", later("", -time.Hour), 422, "has passed")
		c.expect("POST /api/v1/events", `{"name": "foul"}`, 404, "declare it")
		c.expect("POST /api/v1/events", `{"name": "goal", "hex": "f"}`, 422, "pairs of hex")
		c.expect("POST /api/v1/events", `goal`, 400, "want JSON such as")
		c.expect("GET /metrics", "", 200, `oddci_playout_events_total{state="aired"} 3`)
	})
	var heard []string
	replay := tsmux.NewReplay(bytes.NewReader(stream), tsmux.ReplayConfig{})
	receiver := carousel.NewReceiver(carousel.ReceiverConfig{OnEvent: func(e carousel.Event) {
		heard = append(heard, fmt.Sprint(string(e.Data), ": ", replay.Now().Truncate(500*time.Millisecond)))
	}})
	for p, err := replay.Next(); err == nil; p, err = replay.Next() {
		receiver.Feed(p)
	}
	if got := strings.Join(heard, ", "); got != "now: 2s, at 5 s: 5s, at 7 s: 7s" {
		t.Errorf("the stream has %s", got)
	}
}
