package console_test

import (
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/provider/account"
)

func TestAFormOutlastsBackAndAnEndedSession(t *testing.T) {
	s := newSite(t)
	ana := s.visit(browsertest.Start(t), "/#/jobs", http.StatusUnauthorized, http.StatusBadRequest)
	ana.signInAsAna(password)
	ana.press("New job")
	ana.fill("job", "kept")
	ana.choose("file-files", s.file("in.txt", "a\nb\n"))
	ana.choose("program-files", s.file("run.sh", "#!/bin/sh\n"))
	ana.run("history.back()")
	ana.sees("h1", "Jobs")
	ana.press("New job")
	ana.holds("job", "kept")

	s.changeAna(account.Settings{Password: password})
	ana.signInAsAna(password)
	ana.holds("job", "kept")
	ana.press("Submit job")
	ana.sees(".mistake", "it is a script")
	ana.Screenshot("console-draft")
	if shown := ana.Text(".mistake"); regexp.MustCompile(`[0-9a-f]{12}|Go package`).MatchString(shown) {
		t.Errorf("the form says %q", shown)
	}
	ana.choose("program-files", s.copyProgram())
	ana.press("Submit job")
	ana.sees("[aria-label=Results]", "a\nb\n")

	ana.run("history.back()")
	ana.holds("job", "kept")
	ana.press("Jobs")
	ana.press("New job")
	ana.holds("job", "")
	ana.fill("job", "unwanted")
	ana.press("Go back")
	ana.sees("h1", "Jobs")
	ana.press("New job")
	ana.press("Start over")
	ana.holds("job", "")

	ana.fill("job", "private")
	ana.press("Sign out")
	ana.signInWithToken(s.Tokens.Admin)
	ana.sees(".who", "admin")
	ana.run(`location.hash = "#/jobs/new"`)
	ana.holds("job", "")
}

func TestADialogOutlastsBackWithoutItsPassword(t *testing.T) {
	s := newSite(t)
	admin := s.visit(browsertest.Start(t), "/")
	admin.signInWithToken(s.Tokens.Admin)
	admin.press("Accounts")
	admin.press("Add account")
	admin.fill("name", "bo")
	admin.fill("password", password)
	admin.run("history.back()")
	admin.Wait(`document.title.startsWith("Overview") && !document.querySelector("dialog")`)
	admin.run("history.forward()")
	admin.holds("name", "bo")
	admin.holds("password", "")
	admin.press("Add account")
	admin.sees("dialog", "The token of bo")
	admin.run("history.back()")
	admin.Wait(`document.title.startsWith("Overview")`)
	admin.run("history.forward()")
	admin.sees("tbody", "bo")
	admin.Wait(`!document.querySelector("dialog") && !localStorage.length && !sessionStorage.length`)
}

// virtualTimers holds back the page's timers of a minute and more until advance(ms) makes them due.
const virtualTimers = `
	const [set, clear, held] = [setTimeout, clearTimeout, new Map()];
	let now = 0, ids = 1e9;
	window.setTimeout = (act, ms) => ms < 60000 ? set(act, ms) : (held.set(++ids, {act, at: now + ms}), ids);
	window.clearTimeout = (id) => held.delete(id) || clear(id);
	window.advance = (ms) => { now += ms; for (const [id, {act, at}] of held) if (at <= now) held.delete(id), act() }`

func TestARequestThatHangsTimesOutAndAnUploadThatMovesDoesNot(t *testing.T) {
	s := newSite(t)
	ana := s.visit(browsertest.Start(t), "/#/account")
	ana.signInAsAna(password)
	ana.press("New token")
	bodies := make(chan io.Reader)
	s.intercept.Store(new(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		bodies <- r.Body
		<-t.Context().Done()
	})))
	ana.run(virtualTimers)
	ana.fill("old", password)
	ana.press("Make token")
	<-bodies
	ana.run("advance(60000)")
	ana.sees("dialog .notice", "has not answered within 60 s")

	// Each step is more than the sockets buffer, so the browser sees the upload move.
	ana.run(`const {upload} = await import("/console/lib/api.js");
		window.sent = window.before = 0;
		upload("/blobs", new Blob([new Uint8Array(160 << 20)]), (bytes) => sent = bytes, new AbortController().signal).catch((error) => window.failure = error.message)`)
	body := <-bodies
	for range 3 {
		if _, err := io.CopyN(io.Discard, body, 40<<20); err != nil {
			t.Fatal(err)
		}
		ana.Wait("sent > before && !window.failure")
		ana.run("advance(40000); before = sent")
	}
	ana.Wait(`(advance(60000), window.failure.includes("has not moved for 60 s"))`)
}
