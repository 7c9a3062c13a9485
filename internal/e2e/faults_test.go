//go:build linux

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

var (
	kills    = flag.Int("kills", 6, "how many processes TestRandomKills kills")
	killSeed = flag.Uint64("kill-seed", 1, "chooses which, and when")
)

func TestRandomKills(t *testing.T) {
	t.Parallel()
	random, air := rand.New(rand.NewPCG(*killSeed, 0)), newTransmitter(t)
	s := newStation(t, "--to", air.address()).start()
	boxes := []*receiver{s.box("pna", air.tuner()), s.box("pna", air.tuner())}
	instance := s.provision(len(boxes))
	job := s.submit(instance, 1000+100**kills)
	stations := 0
	for left := *kills; left > 0; left-- {
		s.progress(job, 1+random.Int64N(30))
		if victim := boxes[random.IntN(len(boxes))]; random.IntN(3) == 0 {
			victim.kill()
			victim.process = victim.again()
			continue
		}
		serial := air.awaitSerial(s, 0)
		s.status(job)
		s.kill()
		if stations++; left > 1 && random.IntN(3) == 0 { // again, while it recovers
			s.launch()
			time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
			s.kill()
			left, stations = left-1, stations+1
		}
		air.awaitSerial(s.start(), serial)
	}
	s.finish(job)
	t.Logf("%d kills, %d of them of the station, during %d tasks", *kills, stations, job.done)
}

func TestABoxWhoseTunerGoesSilent(t *testing.T) {
	t.Parallel()
	air := newTransmitter(t)
	s := newStation(t, "--to", air.address()).start()
	only := s.box("pna", air.tuner())
	instance := s.provision(1)

	air.silent.Store(true)
	s.finish(s.submit(instance, 50))
	only.stayed()
	testenv.Check(t, s.api().ReleaseInstance(t.Context(), instance))
	eventually(t, "the direct channel has reset the box", func() bool { return testenv.Must(s.api().Box(t.Context(), only.id())).State == box.Idle })

	air.silent.Store(false)
	s.finish(s.submit(s.provision(1), 10))
}

// smallDisk returns what gives a command a tmpfs at dir, in a mount namespace that ends
// with it. The shell runs prepare on that disk first.
func smallDisk(t *testing.T, dir, prepare string) func(*exec.Cmd) {
	confine := func(cmd *exec.Cmd) {
		script := `mount -t tmpfs -o size=32m tmpfs "$0" && { ` + prepare + `; exec "$@"; }`
		cmd.Args, cmd.Path = append([]string{"sh", "-c", script, dir}, cmd.Args...), testenv.Program(t, "sh")
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	trial := command(t, "oddci", "--help")
	if confine(trial); trial.Run() != nil {
		testenv.Missing(t, "user and mount namespaces")
	}
	return confine
}

func onSmallDisk(t *testing.T, s *station) {
	s.wrap = smallDisk(t, s.dir, ":")
	s.start()
	s.dir = fmt.Sprintf("/proc/%d/root%s", s.cmd.Process.Pid, s.dir)
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	air := newTransmitter(t)
	s := newStation(t, "--to", air.address())
	onSmallDisk(t, s)
	only := s.box("pna", air.tuner())
	instance := s.provision(1)
	earlier := s.submit(instance, 10)
	s.finish(earlier)
	job := s.submit(instance, 1500)
	s.progress(job, 100)

	if err := os.WriteFile(s.file("ballast"), make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	s.awaitHealth(http.StatusServiceUnavailable)
	s.await("make room")
	if status := s.status(job); status.State != backend.Running {
		t.Errorf("the job is %s", status.State)
	}
	if err := s.impatientAPI().ResizeInstance(t.Context(), instance, 2); !errors.Is(err, provider.ErrUnavailable) {
		t.Errorf("a change that cannot be stored: %v", err)
	}
	sent := air.packets.Load()
	eventually(t, "the stream goes on", func() bool { return air.packets.Load() > sent+500 })

	testenv.Check(t, os.Remove(s.file("ballast")))
	s.awaitHealth(http.StatusOK)
	s.finish(job)
	s.finish(earlier)
	only.stayed()
}
