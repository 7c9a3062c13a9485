package console_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/testenv"
)

// programs runs oddci and pna as built from this module, in a directory of their own.
type programs struct {
	t   *testing.T
	dir string
	env []string
}

func (p *programs) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), filepath.Join(p.dir, name), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = p.dir, append(os.Environ(), p.env...), p.t.Output()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

func (p *programs) start(cmd *exec.Cmd) {
	testenv.Check(p.t, cmd.Start())
	p.t.Cleanup(func() { _ = cmd.Wait() }) // it ends by the signal
}

func (p *programs) oddci(args ...string) string {
	return strings.TrimSpace(string(testenv.Must(p.command("oddci", args...).Output())))
}

func TestJobsRunOnHostsBoxesInProcessesOfTheirOwn(t *testing.T) {
	t.Parallel()
	b, s := browsertest.Start(t), &site{t: t}
	p := &programs{t: t, dir: s.folder(map[string]string{"shout.sh": "#!/bin/sh\ncat hello; tr a-z A-Z\n"})}
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-C", testenv.Root(), "-ldflags=-s", "-o", p.dir, "./cmd/oddci", "./cmd/pna").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, host := range []string{"lab", "ana"} {
		testenv.Check(t, syscall.Mkfifo(filepath.Join(p.dir, host+".ts"), 0o600))
	}
	serve := p.command("oddci", "serve", "--json", "--dir", "state", "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0", "--to", "lab.ts", "--to", "ana.ts", "--bitrate", "20M")
	addresses := testenv.Must(serve.StdoutPipe())
	p.start(serve)
	var listening struct{ URL string }
	testenv.Check(t, json.NewDecoder(addresses).Decode(&listening))
	s.url = listening.URL
	p.env = []string{"ODDCI_SERVER=" + s.url, "ODDCI_TOKEN=" + strings.TrimSpace(string(testenv.Must(os.ReadFile(filepath.Join(p.dir, "state", "admin.token")))))}
	lab, ana := p.oddci("account", "add", "lab", "--role", "host"), p.oddci("account", "add", "ana", "--role", "client", "--role", "host")

	u := s.visit(b, "/", http.StatusUnauthorized) // for requests that signing out overtakes
	defer u.Close()                               // before the station stops
	addBox := func(host, token string, options ...string) {
		u.signInWithToken(token)
		u.press("Boxes")
		u.press("Add a box")
		u.sees("dialog", "Your enrolment token")
		file := s.file("enrol.token", u.Text(".copyable code"))
		u.confirm("Done")
		p.start(p.command("pna", append(options, "--tuner", host+".ts", "--trust", "state/station.pub", "--token-file", file, "--dir", host, "--cores", "1")...))
	}
	addBox("lab", lab, "--memory", "1GiB")
	u.Wait(`document.querySelector(".bar nav").textContent === "OverviewBoxes"`)
	u.press("Sign out")
	addBox("ana", ana, "--memory", "300MiB", "--allow-native")

	u.newJob("large")
	u.fill("source", "range")
	u.fill("last", "3")
	u.choose("program-files", s.copyProgram())
	u.press("Environment, limits, and steps at the station")
	u.fill("memory", "400") // only the lab's box has that
	u.press("Submit job")
	u.sees("[aria-label=Results]", "1\n2\n3\n")

	testenv.Check(t, os.Chmod(filepath.Join(p.dir, "shout.sh"), 0o700))
	p.oddci("pack", "./shout.sh", "--with", "cat", "--with", "tr", "-o", "shout.image")
	u.newJob("packed")
	u.choose("file-files", s.file("in.txt", "a\n"))
	u.choose("program-files", filepath.Join(p.dir, "shout.image"))
	for i, step := range [][2]string{{"hello ", "Submit job"}, {"dear ", "Save and resume"}} {
		if i > 0 {
			u.press("Edit")
		}
		u.choose("data-files", s.file("hello", step[0]))
		u.press(step[1])
		u.sees("[aria-label=Results]", step[0]+"A\n")
		u.sees(".files", "shout.image · data hello · input in.txt")
	}

	u.press("Sign out")
	u.signInWithToken(lab)
	u.press("Boxes")
	u.sees(".aside", "1 box")
	u.Wait(`(document.querySelector("[data-key=Refresh]").click(), document.querySelector(".stat").textContent.startsWith("Earned3"))`)
}
