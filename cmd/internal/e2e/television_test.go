//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/oddci/oddci/emulator/tv/tvtest"
	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/testenv"
)

const (
	panelText  = `document.getElementById("oddci-panel")?.textContent`
	storedKeys = `new Promise((resolve) => { indexedDB.open("oddci-join").onsuccess = ({ target }) =>
		target.result.transaction("boxes").objectStore("boxes").count().onsuccess = ({ target }) => resolve(target.result) })`
)

// front is a station's address for televisions. It notes all that they ask for, apart from the application's own files.
type front struct {
	URL      string
	station  *station
	mu       sync.Mutex
	requests []string
}

func newFront(t *testing.T) *front {
	f := &front{}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		f.mu.Lock()
		defer f.mu.Unlock()
		r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(f.station.URL, "://")
		if path := r.In.URL.Path; !strings.HasPrefix(path, "/tv/") || !strings.HasSuffix(path, ".js") && path != "/tv/index.xhtml" {
			f.requests = append(f.requests, path)
		}
	}}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	f.URL = server.URL
	return f
}

func (f *front) serve(t *testing.T, bitrate string, args ...string) *station {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.station = newStation(t, append(args, "--hbbtv", f.URL, "--bitrate", bitrate)...).start()
	return f.station
}

func (f *front) wasAskedOnlyFor(t *testing.T, paths ...string) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if asked := slices.Compact(slices.Sorted(slices.Values(f.requests))); !slices.Equal(asked, paths) {
		t.Errorf("the set asked the station for %q, want %q", f.requests, paths)
	}
}

func switchOn(t *testing.T, args ...string) *tvtest.Viewer {
	set := start(t, command(t, "oddci", append([]string{"emulate", "tv", "--listen", "127.0.0.1:0", "--json"}, args...)...))
	var page struct{ URL string }
	eventually(t, "the set prints its address", func() bool { return json.Unmarshal([]byte(set.out.String()), &page) == nil })
	return tvtest.Watch(t, page.URL)
}

// awaitKeys waits until the application has asked for just these of the colour keys and OK.
func awaitKeys(viewer *tvtest.Viewer, keys string) {
	viewer.Wait(fmt.Sprintf(`["red", "green", "yellow", "blue", "ok"].filter((key) =>
		document.querySelector('#remote [data-key="' + key + '"]:not(.unused)')).join(" ") === %q`, keys))
}

func TestATelevisionDoesTheMersenneJobFromTheCarousel(t *testing.T) {
	t.Parallel()
	tuner, front := "udp://"+freeAddress(), newFront(t)
	s := front.serve(t, "10M", "--to", tuner)
	viewer := switchOn(t, "--tuner", tuner, "--allow", front.URL)

	viewer.Wait(`document.querySelector("#screen.visible")`)
	awaitKeys(viewer, "blue ok")
	viewer.Screenshot("television-consent")
	front.wasAskedOnlyFor(t)
	if stored := viewer.InApplication(`localStorage.length + (await indexedDB.databases()).length`); stored != "0" {
		t.Errorf("before a yes the set stores %s things", stored)
	}
	// This engine has Ed25519, and a set's has not.
	viewer.InApplication(`["generateKey", "importKey", "sign", "verify"].forEach((name) => {
		const real = crypto.subtle[name].bind(crypto.subtle);
		crypto.subtle[name] = (...args) => /Ed25519/.test(JSON.stringify(args)) ? Promise.reject(new Error("no Ed25519")) : real(...args);
	})`)
	viewer.Press("ok")
	viewer.Wait(`!document.querySelector("#screen.visible")`)
	awaitKeys(viewer, "blue")
	s.awaitAudience(1)

	primes, image := filepath.Join(t.TempDir(), "primes.txt"), filepath.Join(t.TempDir(), "mersenne.wasm")
	testenv.Check(t, os.WriteFile(image, browsertest.BuildGo(t, "examples/mersenne").Bytes, 0o600))
	s.oddci("run", "--image", image, "--range", "2..1300", "--chunk", "20", "-o", primes)
	if got := string(testenv.Must(os.ReadFile(primes))); strings.Count(got, "\n") != 15 || !strings.Contains(got, "1279") {
		t.Errorf("up to 2^1279-1 there are 15 Mersenne primes, and the job found\n%s", got)
	}
	viewer.Press("blue")
	viewer.WaitInApplication(`/Tasks done: (\d+)/.exec(` + panelText + `)[1] >= 65`)
	viewer.Screenshot("television-status")
	front.wasAskedOnlyFor(t, "/nats", "/tv/pass")
	if lacks := viewer.Text("#lacks"); strings.Contains(lacks, ".") {
		t.Errorf("the agent uses what the set lacks: %s", lacks)
	}

	viewer.Do(chromedp.Click(chromedp.CSS("#low-memory")))
	s.awaitAudience(0)
	viewer.Do(chromedp.Reload()) // the yes outlasts switching off
	s.awaitAudience(1)

	viewer.Press("blue")
	viewer.Press("ok")
	s.awaitAudience(0)
	viewer.WaitInApplication(`await ` + storedKeys + ` === 0`)
}

func TestTheAgentYieldsToABroadcastersApplicationThatBringsItAlong(t *testing.T) {
	t.Parallel()
	tuner, front, dir := "udp://"+freeAddress(), newFront(t), t.TempDir()
	broadcaster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><object id="manager" type="application/oipfApplicationManager"></object><script>
			manager.getOwnerApplication(document).privateData.keyset.setValue(0x1 | 0x8);
			var pressed = [];
			document.onkeydown = (event) => pressed.push(event.keyCode);
			</script><script src="%s/tv/oddci.js" data-key="yellow"></script>`, front.URL)
	}))
	t.Cleanup(broadcaster.Close)
	host, words := filepath.Join(dir, "host.ts"), filepath.Join(t.TempDir(), "words.yaml")
	testenv.Check(t, os.WriteFile(words, []byte("\ufeffAgree: Ja, natürlich\r\n"), 0o600))
	// Priority 0 ties with the agent's.
	build := start(t, command(t, "oddci", "carousel", "build", t.TempDir(), "--profile", "hbbtv", "--url", broadcaster.URL, "--app-name", "Red button", "--priority", "0",
		"-o", host, "--bitrate", "20k", "--mux-rate", "2M", "--cycles", "3"))
	if build.wait() != 0 {
		t.Fatal("no multiplex to insert into")
	}
	s := front.serve(t, "500k", "--from", host, "--ait", "merge", "--to", tuner, "--hbbtv-words", words)
	s.await(`televisions start the broadcaster's application`)
	viewer := switchOn(t, "--tuner", tuner, "--allow", front.URL, "--allow", broadcaster.URL)
	viewer.Shows("status", "Running Red button")
	viewer.Shows("applications", "KILL")

	viewer.WaitInApplication(panelText + `.includes("Ja, natürlich")`)
	viewer.Press("back")
	awaitKeys(viewer, "red yellow blue")
	front.wasAskedOnlyFor(t)
	viewer.Press("yellow")
	viewer.Press("ok")
	s.finish(s.submit(s.provision(1), 3))
	viewer.Press("blue")
	viewer.WaitInApplication(`pressed.join() === "406"`)
	front.wasAskedOnlyFor(t, "/nats", "/tv/pass")
}

func TestTheAgentStartsInAMultiplexWithoutApplications(t *testing.T) {
	t.Parallel()
	host, output := filepath.Join(t.TempDir(), "host.ts"), filepath.Join(t.TempDir(), "output.ts")
	if start(t, command(t, "oddci", "carousel", "build", t.TempDir(), "--no-ait", "-o", host, "--bitrate", "20k", "--mux-rate", "400k", "--cycles", "9")).wait() != 0 {
		t.Fatal("no multiplex to insert into")
	}
	for hint, args := range map[string][]string{
		"use https://":     {"--hbbtv", "http://station.example.org"},
		"such as https://": {"--hbbtv", "station.example.org"},
		"give --ait merge": {"--hbbtv", "https://station.example.org", "--from", host, "--ait", "replace"},
	} {
		s := newStation(t, args...)
		if s.launch(); s.wait() != 2 || s.said(hint) == 0 {
			t.Errorf("%v should be refused with the hint %q", args, hint)
		}
	}
	newStation(t, "--hbbtv", "https://station.example.org/", "--from", host, "--bitrate", "100k", "--to", output).start()
	eventually(t, "the agent is signalled AUTOSTART", func() bool {
		inspect := start(t, command(t, "oddci", "ts", "inspect", output))
		inspect.wait()
		return strings.Contains(inspect.out.String(), "AUTOSTART") && strings.Contains(inspect.out.String(), "https://station.example.org/tv/index.xhtml")
	})
}
