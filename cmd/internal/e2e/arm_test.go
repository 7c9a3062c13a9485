//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/testenv"
)

var (
	arm     = flag.Bool("arm", false, "run the tests on an ARM machine, which need a core to themselves")
	armLong = flag.Bool("arm.long", false, "like -arm, but with BLAST at 1 Mbit/s, and all the sandbox's native tests; give -timeout too")
)

var armRecipe = images.AgentRecipe(box.Linux("arm"))

// boxScript starts the box as the manual says, and reports each new peak of the memory in use.
// What the kernel can take back from its cache of files counts as free.
const boxScript = `/etc/init.d/S90pna start
peak=0
while usleep 500000; do
	{ read -r _ total _; read -r _; read -r _ available _; } </proc/meminfo
	used=$(((total - available) / 1024))
	[ "$first" ] || first=$used
	[ $used -gt $peak ] && peak=$used && echo "memory: $peak of $((total / 1024)) MiB in use, and $first at first"
done
`

func buildForARM(t *testing.T, dir string) []byte {
	program, err := armRecipe.Build(t.Context(), filepath.Join(testenv.Root(), dir))
	testenv.Check(t, err)
	return program
}

// installBox puts on the machine what an integrator would, and returns the station that it hears.
func (m *machine) installBox(bitrate string) *station {
	const pna = "usr/local/bin/pna"
	m.install(pna, buildForARM(m.t, "cmd/pna"))
	air, nats := freeAddress(), freeAddress()
	s := newStation(m.t, "--bitrate", bitrate, "--to", "udp://"+air, "--agent", filepath.Join(m.disk, pna),
		"--nats-listen", nats, "--advertise", m.reach(nats), "--insecure").start()
	m.install("etc/oddci/root.pub", testenv.Must(os.ReadFile(s.file("station.pub"))))
	m.install("etc/oddci/enrol.token", testenv.Must(os.ReadFile(s.file("enrol.token"))))
	m.install("etc/init.d/S90pna", testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "deploy", "pna.init"))))
	settings := testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "deploy", "pna.env")))
	m.install("etc/oddci/pna.env", fmt.Appendf(settings, "ODDCI_TUNER=udp://%s\n", m.receive(air)))
	return s
}

// TestARMBoxRunsAProgram is, with -arm.long, the experiment of the OddCI paper.
func TestARMBoxRunsAProgram(t *testing.T) {
	// Below 2 Mbit/s a box reads in batches, which an emulated processor needs to keep up.
	m, user, bitrate := newMachine(t), project{dir: t.TempDir(), uid: os.Getuid()}, "1600k"
	job := packedJob{"--image /bin/busybox --range 1..4 --chunk 2 -- sort -rn", "2\n1\n4\n3\n"}
	if *armLong {
		job, bitrate = user.blastJob(t), "1M"
	}
	s := m.installBox(bitrate)
	m.powerOn(withoutLandlock, boxScript)
	m.says("memory:")
	began := time.Now()
	m.says("agent: initialised")
	t.Logf("the agent ran %.0f s after pna boot started, at %sbit/s", time.Since(began).Seconds(), bitrate)
	if walls := m.says(`tasks are confined by.*\n`)[0]; strings.Contains(walls, "Landlock") || !strings.Contains(walls, "own root") || strings.Count(walls, "seccomp") != 2 {
		t.Errorf("without Landlock, %s", walls)
	}
	m.until("the station hears the box", func() bool { return testenv.Must(s.api().Overview(t.Context())).Audience == 1 })

	user.env = []string{"ODDCI_TOKEN=" + s.token("admin")}
	run := user.start(t, agentless, slices.Concat([]string{"run", "--server", s.URL, "--root", m.armhf, "-o", "-"}, strings.Fields(job.args))...)
	m.until("the job is on air", func() bool { return !run.running() || m.said("wakeup:") > 0 })
	began = time.Now()
	m.until("the box has the image", func() bool { return !run.running() || m.said("busy:") > 0 })
	wakeup := time.Since(began)
	m.until("the job ends", func() bool { return !run.running() })
	if run.wait() != 0 || run.out.String() != job.want {
		t.Fatalf("the box found\n%.500s\nand this machine\n%.500s", run.out.String(), job.want)
	}
	t.Logf("%sthe wakeup took %.0f s, and the same %d lines as here came %.0f s later",
		run.log.String(), wakeup.Seconds(), strings.Count(job.want, "\n"), (time.Since(began) - wakeup).Seconds())

	t.Log("the peak of", m.says(`memory: .* at first`)[0])
	if m.said("agent: loaded") != 1 || m.said("Out of memory") > 0 {
		t.Error("the agent was started again, or the machine ran out of memory")
	}
	m.stop()
	t.Logf("the emulator took %.0f s of CPU time", (m.cmd.ProcessState.UserTime() + m.cmd.ProcessState.SystemTime()).Seconds())
}

// TestARMKernelConfinesTasks runs the sandbox's own tests, since the system calls differ on each architecture.
func TestARMKernelConfinesTasks(t *testing.T) {
	kernels, tests := []string{withoutLandlock}, "NativeHasNoSocket|NativeHasNoPrivilege"
	if *armLong {
		kernels, tests = []string{withLandlock, withoutLandlock}, "Native|TheEnginesOwnConfinement|EveryVersionOfLandlock|NoFile|TempIs|CommonDataIs|Frozen"
	}
	for _, kernel := range kernels {
		t.Run(kernel, func(t *testing.T) {
			m := newMachine(t)
			m.install("guest", buildForARM(t, "pna/dve/testdata/guest"))
			compile := exec.Command("go", slices.Concat([]string{"test", "-c", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(m.disk, "tests")},
				armRecipe.Flags, []string{"github.com/oddci/oddci/pna/dve"})...)
			compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=arm", "GOARM=7")
			if out, err := compile.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			// MissingFiles needs a dynamically linked cat, and BusyBox is static.
			m.powerOn(kernel, fmt.Sprintf("cd /tmp\nTEST_GUEST=/guest TEST_CONFINEMENT=best /tests -test.v -test.skip MissingFiles -test.run '^Test(%s)'\necho exit status $?.\n", tests))
			if status := m.says(`exit status (\d+)\.`)[1]; status != "0" || m.said("--- PASS: TestNativeHasNoSocket") == 0 {
				t.Error("the tests failed, or did not run")
			}
		})
	}
}
