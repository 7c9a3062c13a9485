package tv_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/emulator/tv"
	"github.com/oddci/oddci/emulator/tv/tvtest"
	"github.com/oddci/oddci/internal/testenv"
)

// ask sends a request to the set as a browser would for a host. headers alternates names and values.
func ask(t *testing.T, page, method, host, path string, headers ...string) *http.Response {
	port := testenv.Must(url.Parse(page)).Port()
	request := testenv.Must(http.NewRequestWithContext(t.Context(), method, "http://127.0.0.1:"+port+path, nil))
	request.Host = host + ":" + port
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer := testenv.Must(http.DefaultTransport.RoundTrip(request))
	t.Cleanup(func() { answer.Body.Close() })
	return answer
}

// awaitState reads the page's event stream up to a line that holds a text, and returns that line's data.
func awaitState(stream *bufio.Reader, text string) string {
	for {
		if line := testenv.Must(stream.ReadString('\n')); strings.Contains(line, text) {
			return strings.TrimPrefix(line, "data: ")
		}
	}
}

func TestOnlyThePageReachesTheControls(t *testing.T) {
	page := tvtest.Serve(t, tv.Config{Tuner: recording(t)})
	const app, from = "dvb-1-b.tv.localhost", "Sec-Fetch-Site"
	for _, c := range []struct {
		method, host, path string
		headers            []string
		want               int
	}{
		{"GET", "tv.localhost", "/", []string{from, "cross-site", "Sec-Fetch-Dest", "document"}, 200},
		{"POST", "tv.localhost", "/keys/exit", []string{from, "same-origin"}, 200},
		{"GET", "127.0.0.1", "/state", nil, 303},
		{"GET", "rebound.example", "/state", []string{from, "same-origin"}, 421},
		{"GET", "tv.localhost.rebound.example", "/", nil, 421},
		{"GET", "tv.localhost", "/state", []string{from, "cross-site"}, 403},
		{"GET", "tv.localhost", "/state", []string{from, "same-site"}, 403},
		{"POST", "tv.localhost", "/keys/exit", []string{from, "same-site"}, 403},
		{"POST", "tv.localhost", "/programs/1", []string{"Origin", "http://other.example"}, 403},
		{"POST", "tv.localhost", "/allow?url=http://other.example", []string{from, "same-site"}, 403},
		{"GET", "tv.localhost", "/..%2fterminal%2flink.js", nil, 404},
		{"GET", app, "/.tv/terminal.js", []string{from, "same-origin"}, 200},
		{"GET", app, "/.tv/terminal.js", []string{from, "cross-site"}, 403},
		{"GET", app, "/a", []string{from, "same-origin", "Sec-Fetch-Dest", "document"}, 403},
		{"GET", app, "/state", []string{from, "same-origin"}, 404},
		{"POST", app, "/.tv/destroy?run=0", []string{from, "same-origin"}, 409},
		{"GET", "web-0.tv.localhost", "/", []string{from, "same-origin"}, 404},
	} {
		answer := ask(t, page, c.method, c.host, c.path, c.headers...)
		if answer.StatusCode != c.want || !strings.Contains(answer.Header.Get("Content-Security-Policy"), "default-src") {
			t.Errorf("%+v: got %s with %v", c, answer.Status, answer.Header)
		}
	}
}

func TestAServerCannotChangeThePolicy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, "http://other.example/", http.StatusFound)
			return
		}
		w.Header().Set("Link", "<http://other.example>; rel=preconnect")
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Content-Security-Policy", "default-src *")
		w.Header().Set("Set-Cookie", "a=1; Domain=tv.localhost")
		_, _ = io.WriteString(w, "<html>")
	}))
	defer server.Close()
	_, page := onAir(t, nil, []carousel.Application{{URL: server.URL + "/"}}, server.URL)
	var state struct{ Running struct{ URL string } }
	stream := bufio.NewReader(ask(t, page, "GET", "tv.localhost", "/state").Body)
	if err := json.Unmarshal([]byte(awaitState(stream, `"url"`)), &state); err != nil {
		t.Fatal(err)
	}
	host := testenv.Must(url.Parse(state.Running.URL)).Hostname()

	h := ask(t, page, "GET", host, "/", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe").Header
	if policies := h.Values("Content-Security-Policy"); len(policies) != 1 || !strings.HasPrefix(policies[0], "default-src 'self' "+server.URL) {
		t.Errorf("the policies are %q", policies)
	}
	equal(t, "the server's other headers", h.Get("Link")+h.Get("Set-Cookie"), "a=1")
	equal(t, "a redirection elsewhere", fmt.Sprint(ask(t, page, "GET", host, "/away", "Sec-Fetch-Site", "same-origin").StatusCode), "502")

	ask(t, page, "GET", "tv.localhost", "/state")
	awaitState(stream, "event: replaced")
}

func TestBadConfigurations(t *testing.T) {
	good, text := recording(t), filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(text, []byte("no stream"), 0o600); err != nil {
		t.Fatal(err)
	}
	const local = "127.0.0.1:0"
	for want, config := range map[string]tv.Config{
		"ssh -L":                         {Tuner: good, Listen: ":0"},
		"no transport stream packets":    {Tuner: text, Listen: local},
		"is a directory":                 {Tuner: t.TempDir(), Listen: local},
		`"example.com" is not`:           {Tuner: good, Listen: local, Allow: []string{"example.com"}},
		`"file:///" is not`:              {Tuner: good, Listen: local, Allow: []string{"file:///"}},
		`"http://*" is not`:              {Tuner: good, Listen: local, Allow: []string{"http://*"}},
		`"http://tv.localhost:1" is not`: {Tuner: good, Listen: local, Allow: []string{"http://tv.localhost:1"}},
	} {
		if _, err := tv.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
}
