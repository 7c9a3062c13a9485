package tv_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/net/websocket"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/emulator/tv"
	"github.com/oddci/oddci/emulator/tv/tvtest"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func scoreboard(score string) []carousel.File {
	files := []carousel.File{{Path: "events", Events: []carousel.EventName{{Name: "goal", ID: 1}}}}
	dir := filepath.Join(testenv.Root(), "examples/scoreboard/app")
	for _, entry := range testenv.Must(os.ReadDir(dir)) {
		data := testenv.Must(os.ReadFile(filepath.Join(dir, entry.Name())))
		files = append(files, carousel.File{Path: entry.Name(), Data: bytes.Replace(data, []byte("2 – 1"), []byte(score), 1)})
	}
	return files
}

func TestLaunchKeysUpdateAndEvent(t *testing.T) {
	sender, page := onAir(t, scoreboard("2 – 1"), []carousel.Application{{Name: "Scoreboard"}})
	viewer := tvtest.Watch(t, page)
	viewer.Shows("status", "Running Scoreboard from carousel 11")
	viewer.Shows("services", "Sport One")
	viewer.Wait(`document.querySelector("#screen.visible")`)
	viewer.WaitInApplication(`byId("matches").textContent.includes("2 – 1")`)

	viewer.Do(chromedp.KeyEvent(kb.ArrowDown)) // not in the key set yet
	viewer.Do(chromedp.KeyEvent("r"))
	viewer.Press("down")
	viewer.WaitInApplication(`document.body.className === "open" && chosen > 0`)
	equal(t, "the chosen match", viewer.InApplication(`byId("venue").textContent`), "Half time at Mill Lane")

	testenv.Must(sender.Update(scoreboard("3 – 1")))
	viewer.WaitInApplication(`byId("matches").textContent.includes("3 – 1")`)
	viewer.Shows("files", "scores.jsonupdated")

	if err := sender.Fire(0, 1, []byte("Tor für <b>Harbour</b>")); err != nil {
		t.Fatal(err)
	}
	viewer.WaitInApplication(`byId("goal").textContent === "Tor für <b>Harbour</b>"`)
	viewer.Shows("events", "goal: Tor für <b>Harbour</b>")
	viewer.Screenshot("television")
	equal(t, "what the set lacks", viewer.Text("#lacks"), "")

	viewer.Press("exit")
	viewer.WaitInApplication(`document.body.className === "" && chosen === 0`)
	if err := sender.SetApplications(carousel.Application{Name: "Scoreboard", Control: tsmux.ControlKill}); err != nil {
		t.Fatal(err)
	}
	viewer.Shows("log", "Scoreboard ended: the AIT says KILL")
	viewer.Wait(`!document.querySelector("iframe")`)
}

func TestArteStartsFromItsCarousel(t *testing.T) {
	url := tvtest.Serve(t, tv.Config{Tuner: testenv.Data(t, "streams/hbbtv-service.ts")})
	viewer := tvtest.Watch(t, "about:blank")
	// After five seconds the application calls a function that it lacks, and an exception would fail the test.
	testenv.Must(chromedp.Call(viewer.Context(), cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{
		Source: "function hbbtvlib_hide() {}",
	}))
	viewer.Do(chromedp.Navigate(url))
	viewer.Shows("log", "start the set with --allow http://static-cdn.arte.tv")
	viewer.Shows("status", "Running Launcher from carousel 241")
	viewer.Press("red")
	viewer.WaitInApplication(`isActive && document.body.textContent.includes("CONNECTÉE")`)
	viewer.Shows("lacks", "Application.activate")
}

const probePage = `<!doctype html><title>Probe</title><style>a:focus { color: rgb(1, 2, 3) }</style>
<object id="manager" type="application/oipfApplicationManager"></object><a id="link" href="#clicked">link</a>
<script src="dvb://ff01.1.1.b/lib/one.js"></script>
<script>
var app = document.getElementById("manager").getOwnerApplication(document);
function read(url, type) {
  return new Promise(function (done) {
    var request = new XMLHttpRequest();
    request.onloadend = function () { done(request.status + " " + request.response); };
    request.open("GET", url);
    request.responseType = type || "";
    request.send();
  }).catch(function (error) { return error.name; });
}
function first(source) {
  return new Promise(function (done) {
    source.onmessage = function (event) { done(event.data); };
    source.onerror = function () { done("error"); };
  });
}
</script>`

// webServer answers as a station or an application's own server would, and counts its requests.
func webServer(t *testing.T) (url string, requests *atomic.Int32) {
	mux, requests := http.NewServeMux(), new(atomic.Int32)
	mux.Handle("/socket", websocket.Handler(func(c *websocket.Conn) { _, _ = io.WriteString(c, "hello") }))
	mux.Handle("/moved", http.RedirectHandler("/page", http.StatusFound))
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, probePage) })
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		_, _ = io.WriteString(w, strings.Fields(r.UserAgent())[0])
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestWhatAnApplicationMayDo(t *testing.T) {
	allowed, _ := webServer(t)
	other, requestsToOther := webServer(t)
	sender, page := onAir(t, []carousel.File{
		file("index.html", probePage), file("lib/one.js", "var one = 1;"), file("lib/a b.txt", "é"),
		file("worker.js", `onmessage = (e) => fetch(e.data).then((r) => postMessage(r.status), () => postMessage("error"));`),
		{Path: "events", Events: []carousel.EventName{{Name: "a", ID: 1}, {Name: "b", ID: 2}}},
	}, []carousel.Application{{}}, allowed)
	viewer := tvtest.Watch(t, page)
	viewer.WaitInApplication("window.first")

	socket := func(server string) string {
		return fmt.Sprintf(`first(new WebSocket("ws%s/socket"))`, server[len("http"):])
	}
	inWorker := func(url string) string {
		return fmt.Sprintf(`((w) => (w.postMessage(%q), first(w)))(new Worker("worker.js"))`, url)
	}
	for expression, want := range map[string]string{
		`one`:                                        "1",
		`read("lib/a%20b.txt")`:                      "200 é",
		`read("/lib")`:                               "200 a b.txt,one.js",
		`read("events")`:                             "200 a,b",
		`read("dvb://ff01.1.1.b/lib/")`:              "200 a b.txt,one.js",
		`read("dvb://ff01.1.2.b/lib/")`:              "404 \n",
		`read("lib/absent/file")`:                    "404 \n",
		`read("lib/one.js", "arraybuffer")`:          "NotSupportedError",
		`fetch("lib").catch((e) => e.name)`:          "NotSupportedError",
		inWorker("lib/one.js"):                       "404",
		`crypto.subtle`:                              "undefined",
		`(localStorage.a = 1, localStorage.a)`:       "1",
		`(document.cookie = "a=1", document.cookie)`: "a=1",

		`read("` + allowed + `").then((text) => text.slice(0, 3))`: "200",
		socket(allowed):   "hello",
		inWorker(allowed): "200",

		`read("` + other + `")`:         "0 ",
		socket(other):                   "error",
		inWorker(other):                 "error",
		`read("` + page + `state")`:     "0 ",
		`String(open("` + other + `"))`: "null",
		`(async () => parent.document)().catch((e) => e.name)`:                            "SecurityError",
		`navigator.serviceWorker.register("worker.js").then(() => "on", () => "refused")`: "refused",
		`app.createApplication("` + other + `")`:                                          "null",
	} {
		equal(t, expression, viewer.InApplication(expression), want)
	}
	viewer.Shows("log", "start the set with --allow "+other)

	viewer.InApplication(`(manager.onLowMemory = () => console.log("memory is low"), app.privateData.wakeupOITF, link.focus(), app.privateData.keyset.setValue(0x10))`)
	viewer.Do(chromedp.Click(chromedp.CSS("#low-memory")))
	viewer.Shows("log", "memory is low")
	viewer.Shows("lacks", "ApplicationPrivateData.wakeupOITF")
	viewer.Press("ok")
	viewer.WaitInApplication(`location.hash === "#clicked" && getComputedStyle(link).color === "rgb(1, 2, 3)"`)

	if err := sender.SetApplications(carousel.Application{ID: 2, Name: "Web", URL: allowed + "/", Entry: "moved"}); err != nil {
		t.Fatal(err)
	}
	viewer.Shows("status", "Running Web from "+allowed)
	viewer.WaitInApplication(`location.pathname === "/page" && window.first`)
	equal(t, "another origin's storage", viewer.InApplication(`localStorage.a`), "undefined")
	equal(t, "its own server", viewer.InApplication(`read("`+allowed+`/")`), "200 HbbTV/1.7.1")
	equal(t, "its own socket", viewer.InApplication("first(new WebSocket(`ws://${location.host}/socket`))"), "hello")
	equal(t, "the carousel", viewer.InApplication(`read("dvb://ff01..1.b/events")`), "200 a,b")

	// Without the terminal's script in its way, the page's policy still holds the frame.
	viewer.InApplication(`(Event.prototype.preventDefault = () => {}, void setTimeout(() => location.href = "` + other + `"))`)
	viewer.WaitInApplication(`location.protocol !== "http:"`)
	equal(t, "requests to the server that is not allowed", fmt.Sprint(requestsToOther.Load()), "0")
}
