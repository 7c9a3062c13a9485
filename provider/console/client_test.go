package console_test

import (
	"archive/tar"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/testenv"
)

// The steps share a station and a browser, which cost more than all of them.
func TestAClientsJobsAndInstances(t *testing.T) {
	s := newSite(t)
	ana := s.visit(browsertest.Start(t), "/", http.StatusBadRequest, http.StatusBadGateway)
	ana.signInAsAna(password)
	for _, step := range []func(*site, user){
		submitOnceWithTheFilesAsTheyAre, getEveryBlocksOutput, openAJobFile, sweepWithOutputFiles, moveAJobToAnInstance, findARunningJob,
	} {
		ana.press("Overview")
		ana.sees("h1", "Overview")
		step(s, ana)
	}
}

func (u user) newJob(name string) {
	u.t.Helper()
	u.run(`location.hash = "#/jobs/new"`)
	u.sees("h1", "New job")
	u.fill("job", name)
}

func (u user) jobID() uuid.UUID {
	u.t.Helper()
	return uuid.MustParse(browsertest.Eval[string](u.Tab, `location.hash.split("/")[2]`))
}

func submitOnceWithTheFilesAsTheyAre(s *site, ana user) {
	dir := s.folder(map[string]string{"a.txt": "old\r", "b.txt": ""})
	a, b := filepath.Join(dir, "a.txt"), filepath.Join(dir, "b.txt")
	ana.newJob("once")
	ana.choose("file-files", b, a)
	ana.choose("program-files", "/bin/sh")
	ana.press("Submit job")
	ana.sees(".mistake", "pack it")
	ana.choose("program-files", s.guestProgram())
	for path, content := range map[string]string{a: "1\r2\r", b: "3\n"} {
		testenv.Check(s.t, os.WriteFile(path, []byte(content), 0o600))
		testenv.Check(s.t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
		ana.press("Submit job")
		ana.sees(".mistake", filepath.Base(path)+" has changed")
		ana.choose("file-files", b, a)
	}
	ana.press("Seed and reuse")
	ana.fill("seed", "42")
	ana.tick("reuse")

	s.intercept.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/jobs") {
			w.WriteHeader(http.StatusBadGateway)
			w = httptest.NewRecorder()
		}
		s.handler.ServeHTTP(w, r)
	})))
	ana.press("Submit job")
	ana.sees(".notice", "status 502")
	s.intercept.Store(nil)
	ana.press("Submit job")
	ana.sees("[aria-label=Results]", "1\n2\n3\n")
	ana.sees(".stat", "3 / 3")
	ana.sees(".heading", "seed 42")
	ana.sees(".files", "guest.wasm · input a.txt, b.txt")
	if jobs := testenv.Must(s.Provider.List(s.t.Context())); len(jobs) != 1 || !testenv.Must(s.Provider.Spec(s.t.Context(), jobs[0].ID)).Reuse {
		s.t.Errorf("want one job, with reuse: %+v", jobs)
	}
}

func getEveryBlocksOutput(s *site, ana user) {
	ana.newJob("two")
	ana.choose("file-files", s.file("reads.txt", ">a\nAC\n>b\n?GT\n"))
	ana.fill("format", "fasta")
	ana.choose("program-files", s.guestProgram())
	ana.press("Add a block")
	ana.choose("program-files", s.guestProgram())
	ana.fill("format", "lines")
	ana.press("Environment, limits, and steps at the station")
	ana.fill("require", "mem>=1e9")
	ana.press("Submit job")
	ana.sees(".node.done", "2 / 2")
	ana.sees("tbody .hint", "mem>=")
	for _, next := range []string{"Resume", "Tasks of main"} {
		ana.sees("h1 .badge", "running")
		ana.press("Cancel")
		ana.confirm("Cancel job")
		ana.sees("h1 .badge", "cancelled")
		ana.sees(".node.done", "2 / 2")
		ana.Wait(`/^Boxes[12]returned/.test(document.querySelectorAll(".stat")[1].textContent)`)
		if got := ana.download("Output of main", "two.main.out"); got != ">a\nAC\n>b\n?GT\n" {
			s.t.Errorf("the first block gave %q", got)
		}
		ana.Screenshot("console-job")
		ana.press(next)
	}
	ana.sees(".failure", "main · task 1")
	ana.press("stderr")
	ana.Wait(`document.querySelectorAll(".failure").length === 1`)
	ana.sees("[aria-label=stderr]", "<b>doubtful")
	ana.fill("search", "1")
	ana.sees(".empty", "No such task")

	// The first block alone, with a line that fails.
	ana.press("Back to the job")
	ana.press("Edit")
	ana.sees(".chosen", "reads.txt")
	ana.run(`[...document.querySelectorAll("[data-key=Remove]")].at(-1).click()`)
	ana.holds("format", "fasta")
	ana.choose("file-files", s.file("reads.txt", ">a\nAC\n!\n"))
	ana.fill("format", "lines")
	ana.press("Save and resume")
	ana.sees("h1 .badge", "failed")
	if got := ana.download("Partial output of main", "two.main.partial"); got != ">a\nAC\n" {
		s.t.Errorf("the partial output is %q", got)
	}
}

func openAJobFile(s *site, ana user) {
	const file = "blocks:\r\n  greet: {image: ../guest.wasm, data: words, input: [z.txt, a.txt], args: [hello]}\r\n" +
		"  files: {image: ./copy, input: many}\r\n  numbers: {range: [1..2, 7..7]}\r\n  all: {after: [greet, files, numbers]}\r\n"
	dir := s.folder(map[string]string{
		"guest.wasm": string(guest().Bytes), "job/greet.yaml": "\ufeff" + file, "job/z.txt": "z\n", "job/a.txt": "a\n",
		"job/words/hello": "hello ", "job/words/.env": "secret", "job/words/.git/config": "secret", "job/many/1": "one\n", "job/many/.DS_Store": "junk",
	})
	ana.newJob("replaced")
	ana.give("job-file", s.file("bad.yaml", "blocks:\n  a:\n    chunk: many\n"))
	ana.sees(".mistake", "bad.yaml:3")
	ana.choose("job-file", filepath.Join(dir, "job", "greet.yaml"))
	ana.holds("job", "greet")
	ana.press("Submit job")
	ana.sees(".mistake", "Choose z.txt, a.txt, which the job file names")
	ana.give("job-folder", dir)
	ana.sees(".chosen", "words/ (1 file) · 6 B · 2 hidden files left out")
	ana.press("Submit job")
	ana.sees(".mistake", "Choose ./copy")
	ana.Screenshot("console-job-file")
	ana.run(`[...document.querySelectorAll("form .card")].slice(3).forEach(card => card.querySelector("[name=program-files]").name = "")`)
	ana.choose("program-files", s.copyProgram())
	ana.press("Submit job")
	ana.sees("[aria-label=Results]", "hello z\nhello a\none\n1\n2\n7\n")
	data := testenv.Must(s.Provider.Spec(s.t.Context(), ana.jobID())).Blocks[0].Image.Data
	if archive := browsertest.Eval[string](ana.Tab, fmt.Sprintf(`fetch("/api/v1/blobs/%s").then(r => r.text())`, data)); !strings.Contains(archive, "hello") || strings.Contains(archive, "secret") {
		s.t.Errorf("the common data is %q", archive)
	}
}

func sweepWithOutputFiles(s *site, ana user) {
	ana.newJob("sweep")
	ana.fill("source", "params")
	ana.choose("program-files", s.guestProgram())
	ana.choose("data-folder", s.folder(map[string]string{"1": "one ", "2": "two ", "a,b": "comma "}))
	ana.fill("args", "{file}")
	ana.press("Environment, limits, and steps at the station")
	ana.fill("env", "KEEP=kept text")
	ana.tick("tag")
	ana.fill("params", "file")
	ana.press("Submit job")
	ana.sees(".field .mistake", "has no values")
	ana.Screenshot("console-sweep")
	if shown := ana.Text(".mistake"); !strings.HasPrefix(shown, `"file"`) {
		s.t.Errorf("the form says %q", shown)
	}
	ana.fill("params", `file=1..2,a\,b`+"\n")
	ana.press("Submit job")
	for _, line := range []string{"1\tone file\n", "2\ttwo file\n", "a,b\tcomma file\n"} {
		ana.sees("[aria-label=Results]", line)
	}
	if got := filesOf(ana.download("Download files", "sweep.tar")); got != "1/kept: kept text, 2/kept: kept text, 3/kept: kept text" {
		s.t.Errorf("the files are %s", got)
	}
	ana.Screenshot("console-files")
	ana.press("Tasks of main")
	ana.sees(".failure", "file=a,b")
	ana.Screenshot("console-tasks")
	if got := filesOf(ana.download("Files of task 2", "sweep.main.2.tar")); got != "2/kept: kept text" {
		s.t.Errorf("a task's files are %s", got)
	}
	ana.press("Back to the job")
	ana.press("Edit")
	ana.holds("params", `file=1,2,a\,b`)
	ana.press("Save and resume")
	ana.sees(".stat", "3 reused")
}

func filesOf(archive string) string {
	var files []string
	reader := tar.NewReader(strings.NewReader(archive))
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		if header.Typeflag == tar.TypeReg {
			files = append(files, fmt.Sprintf("%s: %s", header.Name, testenv.Must(io.ReadAll(reader))))
		}
	}
	slices.Sort(files)
	return strings.Join(files, ", ")
}

func moveAJobToAnInstance(s *site, ana user) {
	ana.newJob("moved")
	ana.fill("source", "range")
	ana.fill("last", "2")
	ana.choose("program-files", s.guestProgram())
	ana.choose("data-folder", filepath.Join(s.folder(map[string]string{"db/hello": "hello "}), "db"))
	ana.press("Submit job")
	ana.sees("h1 .badge", "done")
	job := ana.jobID()

	for _, size := range []int{audience, 1} {
		ana.press("Instances")
		ana.press("Provision")
		ana.choose("program-files", s.copyProgram())
		ana.fill("size", fmt.Sprint(size))
		ana.confirm("Provision")
		ana.sees(".tile", fmt.Sprintf("%d of %d boxes", audience, audience))
	}
	ana.sees(".tile:last-child .badge", "short of boxes")
	ana.sees(".tile:last-child", "copy.wasm")
	ana.sees(".tile:last-child .hint", "other")

	ana.run(fmt.Sprintf(`location.hash = "#/jobs/%s/edit"`, job))
	ana.sees(".chosen", "guest.wasm")
	ana.sees(".chosen", "db")
	ana.fill("instance", browsertest.Eval[string](ana.Tab, `document.querySelector("[name=instance]").lastChild.value`))
	ana.press("Save and resume")
	ana.sees(".borrowed", "The instance runs copy.wasm.Run that in place of guest.wasm with dbTick this")
	ana.Screenshot("console-edit")
	ana.tick("replace")
	ana.press("Save and resume")
	ana.sees(".files", "copy.wasm")
	ana.sees("tbody .hint", "other")

	ana.press("Instances")
	ana.sees(".facts", "moved")
	ana.Screenshot("console-instances")
	ana.press("Release")
	ana.sees("dialog .notice", "will fail: moved")
	ana.Screenshot("console-release")
	ana.confirm("Release, and fail 1 job")
	ana.run(fmt.Sprintf(`location.hash = "#/jobs/%s"`, job))
	ana.sees(".notice", "instance was released")
}

// The instance of the step before holds every box, so a job with tasks waits.
func findARunningJob(s *site, ana user) {
	ana.newJob("Patient")
	ana.fill("source", "range")
	ana.fill("last", "1")
	ana.choose("program-files", s.guestProgram())
	ana.press("Submit job")
	ana.sees("h1", "Patient")
	for range 51 {
		block := backend.BlockSpec{Name: "pass", Input: backend.Input{Range: &backend.Range{First: 1, Last: 1}}}
		job := testenv.Must(s.Provider.Submit(s.t.Context(), backend.JobSpec{Owner: "ana", Name: "newer", Size: 1, Blocks: []backend.BlockSpec{block}}))
		testenv.Must(s.Provider.Wait(s.t.Context(), job))
	}
	ana.press("Overview")
	ana.sees(".recent li:first-child", "Patient")
	ana.sees(".tile", "for Patient")
	ana.Screenshot("console-overview")
	ana.press("Jobs")
	ana.press("running")
	const alone = `document.querySelectorAll("tbody tr").length === 1 && document.querySelector("tbody a").textContent === `
	ana.Wait(alone + `"Patient"`)
	ana.press("all")
	ana.sees("tbody", "newer")
	ana.fill("search", "MOV")
	ana.Wait(alone + `"moved"`)
	ana.Screenshot("console-jobs")
	ana.fitsAPhone()
}
