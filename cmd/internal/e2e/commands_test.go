//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"github.com/oddci/oddci/internal/testenv"
)

func TestCommandsEndWhenTheStationIsFrozen(t *testing.T) {
	t.Parallel()
	s := newStation(t).start()
	s.signal(syscall.SIGSTOP)
	for _, p := range []*process{s.user("job", "list", "--patience", "5s"), s.user("job", "wait", uuid.NewString(), "--patience", "5s")} {
		if p.wait() != 1 || p.said("waiting for the station") == 0 || p.said("does not answer GET /jobs") < 2 {
			t.Errorf("%v: %s", p.cmd.Args, p.log.String())
		}
	}
}

func TestALaterRunRemovesWhatAKilledOneLeft(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	left := func() []string { return testenv.Must(filepath.Glob(filepath.Join(temp, "*"))) }
	run := func(args ...string) *process {
		cmd := command(t, "oddci", append([]string{"run", "--size", "1", "--bitrate", "max", "-o", "out"}, args...)...)
		cmd.Env = append(cmd.Env, "TMPDIR="+temp)
		return start(t, cmd)
	}
	endless := func() *process {
		p := run("--range", "1..1e6")
		p.await("done on")
		return p
	}

	interrupted := endless()
	interrupted.signal(syscall.SIGINT)
	interrupted.wait()
	kept := left()
	if len(kept) != 1 || interrupted.said("--dir "+kept[0]) != 1 {
		t.Fatalf("after Ctrl-C there is %v", kept)
	}
	endless().kill()
	if len(left()) == len(kept) {
		t.Fatalf("after a kill there is %v", left())
	}
	if run("--range", "1..2").wait() != 0 || !slices.Equal(left(), kept) {
		t.Errorf("a later run leaves %v, want %v", left(), kept)
	}
	testenv.Must(os.Stat(filepath.Join(kept[0], "jetstream")))
}
