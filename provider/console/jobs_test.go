package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

func TestAClientSubmitsLeavesAndComesBackForTheResults(t *testing.T) {
	s := newSite(t)
	b := browsertest.Start(t)
	ana := s.visit(b, "/#/jobs")
	ana.signInAsAna(password)
	ana.sees(".empty", "No jobs yet")
	ana.press("New job")
	ana.fill("job", "greetings")
	ana.press("Submit job")
	ana.sees(".mistake", "Choose the input")

	long := "deep/" + strings.Repeat("é", 60)
	ana.choose("file-files", s.file("names.txt", "a\nb\nc\nd\n"))
	ana.choose("program-files", s.guestProgram())
	ana.choose("data-folder", s.folder(map[string]string{"hello": "hello ", long: "dear "}))
	ana.fill("chunk", "2")
	ana.fill("args", "hello\n"+long+"\n")

	// By bytes, and a folder's files together: the order of the command line.
	ana.press("Add a block")
	ana.fill("source", "directory")
	ana.choose("directory-folder", s.folder(map[string]string{"B": "1\n", "a/z": "2\n", "a-b": "3\n", long: "4\n", "é": "5\n"}))
	ana.choose("program-files", s.copyProgram())

	ana.press("Add a block") // it comes after the second block, and then after the first
	browsertest.Eval[bool](ana.Tab, shown("[name=after]")+"[0].click(), true")
	ana.sees(".hint", "block-2, main")
	ana.choose("program-files", s.copyProgram())
	ana.fill("cut", "tasks")
	ana.fill("tasks", "3")
	ana.fitsAPhone()
	ana.press("Submit job")
	ana.sees("h1", "greetings")
	ana.Close()

	ana = s.visit(b, "/")
	ana.sees(".recent", "greetings")
	ana.press("greetings")
	ana.sees("h1 .badge", "done")
	for block, tasks := range map[string]string{"main": "2 / 2", "block-2": "5 / 5", "block-3": "3 / 3"} {
		ana.sees(fmt.Sprintf(".node.done[data-key=%s]", block), tasks)
	}
	ana.Wait(`document.querySelectorAll(".dag path").length === 2`)
	const want = "1\n2\n3\n4\n5\nhello dear a\nb\nhello dear c\nd\n"
	ana.sees("pre", want)
	if got := ana.download("Download results", "greetings.out"); got != want {
		t.Errorf("downloaded %q, want %q", got, want)
	}
	ana.press("Your account, ana")
	ana.sees(".stat", "Spent18")
}

func TestNamesAndStderrStayText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)></pre>"'&amp;`
	s := newSite(t)
	ana := s.visit(browsertest.Start(t), "/#/jobs/new", http.StatusBadRequest)
	noMarkup := func() {
		t.Helper()
		ana.fitsAPhone()
		if n := browsertest.Eval[int](ana.Tab, `document.querySelectorAll("main img").length`); n > 0 {
			t.Errorf("text became %d images", n)
		}
	}
	ana.signInAsAna(password)
	name := markup + strings.Repeat("w", 150)
	ana.fill("job", name)
	ana.fill("block", name)
	ana.choose("file-files", s.file("<img src=x>.txt", markup+"\n!"+markup+"\n"))
	ana.choose("program-files", s.file("script.sh", "#!/bin/sh\n"))
	ana.press("Submit job")
	ana.sees(".mistake", "it is a script")
	noMarkup()

	ana.choose("program-files", s.guestProgram())
	ana.press("Submit job")
	ana.sees("h1 .badge", "failed")
	ana.sees("h1", name)
	ana.sees(".node.failed", name)
	ana.sees(".failure h3", "<img src=x>.txt")
	ana.sees(".failure", "exit status 7")
	ana.sees(".failure [aria-label=stderr]", "!"+markup)
	noMarkup()

	ana.press("Edit") // the input stays as it was submitted
	ana.choose("program-files", s.copyProgram())
	ana.press("Save and resume")
	ana.sees("[aria-label=Results]", markup+"\n!"+markup)
	noMarkup()
	for _, page := range []string{"Overview", "Jobs"} {
		ana.press(page)
		ana.sees("h1", page)
		ana.sees("main a", name)
		noMarkup()
	}
}

func TestAJobIsCancelledResumedAndDeleted(t *testing.T) {
	s := newSite(t)
	if err := provider.PutBlobs(t.Context(), s.Provider, []box.Blob{builtin.Blob()}); err != nil {
		t.Fatal(err)
	}
	stuck := backend.BlockSpec{
		Name: "0", Image: builtin.Image(), Input: backend.Input{Range: &backend.Range{First: 1, Last: 3}},
		Require: testenv.Must(box.ParseRequirements("mem>=1e9")),
	}
	submit := func(blocks int) string {
		spec := backend.JobSpec{Owner: "ana", Size: 1, Blocks: []backend.BlockSpec{stuck}}
		for i := blocks - 1; i > 0; i-- { // children before parents, with edges across columns
			spec.Blocks = append(spec.Blocks, backend.BlockSpec{Name: fmt.Sprint(i), After: []string{fmt.Sprint(i / 2), fmt.Sprint(i / 5)}[:min(i, 2)]})
		}
		return "#/jobs/" + testenv.Must(s.Provider.Submit(t.Context(), spec)).String()
	}
	ana := s.visit(browsertest.Start(t), "/"+submit(500), http.StatusNotFound)
	ana.signInAsAna(password)
	ana.sees(".card", "Too many to draw")
	ana.sees("tbody tr:first-child", "running")

	job := submit(12)
	browsertest.Eval[string](ana.Tab, "location.hash = "+quote(job))
	ana.sees(".node.running", "0 / 3")
	const apart = `(all => all.length === 12 && all.every(a => all.every(b => a === b || a.right < b.left || b.right < a.left || a.bottom < b.top || b.bottom < a.top)))`
	ana.Wait(apart + `([...document.querySelectorAll(".node")].map(e => e.getBoundingClientRect()))`)

	// A refresh must not take the focus.
	ana.focus(`document.querySelector("[data-key=Cancel]")`)
	ana.Wait(`(window.before ??= document.querySelector(".stats").textContent) !== document.querySelector(".stats").textContent`)
	ana.Wait(`document.activeElement.textContent === "Cancel"`)

	for _, next := range []string{"Resume", "Delete"} {
		ana.sees("h1 .badge", "running")
		ana.press("Cancel")
		ana.confirm("Cancel job")
		ana.sees("h1 .badge", "cancelled")
		ana.press(next)
	}
	ana.confirm("Delete job")
	ana.Wait(`location.hash === "#/jobs" && document.querySelectorAll("tbody tr").length === 1`)
	browsertest.Eval[string](ana.Tab, "location.hash = "+quote(job))
	ana.sees(".empty", "Not found")
}
