//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

var verdictLine = regexp.MustCompile(`(?m)^(\w+) +(WASI|Tuner|Control|Agent|Station) `)

func TestCheckNamesThePartThatFails(t *testing.T) {
	t.Parallel()
	air, files := newTransmitter(t), t.TempDir()
	s := newStation(t, "--to", air.address()).withAgent().start()
	s.oddci("key", "new", filepath.Join(files, "other"))
	trust, token := s.file("station.pub"), s.file("enrol.token")
	for _, c := range []struct{ tuner, trust, token, want, advice string }{
		{air.tuner(), trust, token, "ok ok ok ok ok", "admits the box"},
		{air.tuner(), trust, s.file("admin.token"), "ok ok ok ok FAIL", "check the token"},
		{air.tuner(), filepath.Join(files, "other.pub"), token, "ok ok FAIL off FAIL", "check --trust"},
		{filepath.Join(files, "demux0"), trust, token, "ok FAIL FAIL off FAIL", "demux0"},
	} {
		check := start(t, command(t, "pna", "check", "--tuner", c.tuner, "--trust", c.trust, "--token-file", c.token, "--dir", filepath.Join(files, "new", "box")))
		status := check.wait()
		var verdicts []string
		for _, line := range verdictLine.FindAllStringSubmatch(check.out.String(), -1) {
			verdicts = append(verdicts, line[1])
		}
		if strings.Join(verdicts, " ") != c.want || !strings.Contains(check.out.String(), c.advice) || (status == 1) != strings.Contains(c.want, "FAIL") {
			t.Errorf("want %s; it exits with %d:\n%s", c.want, status, check.out.String())
		}
	}
	same(t, "the files after the checks", len(testenv.Must(os.ReadDir(files))), 2)
}

func TestTheInitScriptRunsABox(t *testing.T) {
	t.Parallel()
	applets, dir, air := t.TempDir(), t.TempDir(), newTransmitter(t)
	testenv.Check(t, exec.Command(testenv.Program(t, "busybox"), "--install", "-s", applets).Run())
	s := newStation(t, "--to", air.address(), "--bitrate", "40M").withAgent().start()
	settings := filepath.Join(dir, "pna.env")
	testenv.Check(t, os.WriteFile(settings, fmt.Appendf(nil, "ODDCI_TUNER=%s\nODDCI_TRUST=%s\nODDCI_TOKEN_FILE=%s\nODDCI_DIR=%s/box\n",
		air.tuner(), s.file("station.pub"), s.file("enrol.token"), dir), 0o600))
	script := func(action string) error {
		cmd := exec.Command(filepath.Join(applets, "sh"), filepath.Join(testenv.Root(), "deploy", "pna.init"), action)
		cmd.Env = []string{"PATH=" + applets, "PNA=" + filepath.Join(programs, "pna"), "PNA_SETTINGS=" + settings, "PNA_PIDFILE=" + filepath.Join(dir, "pid")}
		return cmd.Run()
	}
	awaitState := func(state box.State) {
		eventually(t, fmt.Sprint("the box is ", state), func() bool { return strings.Contains(s.oddci("box", "list"), state.String()) })
	}
	testenv.Check(t, script("start"))
	t.Cleanup(func() { _ = script("stop") })
	awaitState(box.Idle)
	testenv.Check(t, script("pause"))
	awaitState(box.Paused)
	testenv.Check(t, script("resume"))
	awaitState(box.Idle)
	testenv.Check(t, script("stop"))
	s.awaitAudience(0)
}
