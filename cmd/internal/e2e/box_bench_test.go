//go:build linux

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/moby/sys/atomicwriter"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

var (
	nativeTasks = flag.Int("tasks", 40, "how many tasks BenchmarkNativeJob runs")
	exponent    = flag.Int("exponent", 19937, "of the Mersenne prime that each of them tests")
)

func (s *station) wake(image box.Image, size int) uuid.UUID {
	instance := testenv.Must(s.api().CreateInstance(s.t.Context(), provider.InstanceRequest{Image: image, Size: size})).ID
	s.awaitBusy(instance, size)
	return instance
}

// installPNA gives a box an executable of its own on disk, so that it shares no pages with another.
func installPNA(b *testing.B, name string) string {
	testenv.Check(b, atomicwriter.WriteFile(filepath.Join(programs, name), testenv.Must(os.ReadFile(filepath.Join(programs, "pna"))), 0o700))
	return name
}

// BenchmarkIdleBox measures two real boxes on a carousel of 1 Mbit/s over UDP, connected
// to their station: pna alone, and pna boot with the agent that it took from the air.
// They are measured when fresh, and again after a job with 64 MiB of common data.
func BenchmarkIdleBox(b *testing.B) {
	const settle, window = 22 * time.Second, 20 * time.Second
	tuners := []string{"udp://" + freeAddress(), "udp://" + freeAddress()}
	s := newStation(b, "--bitrate", "1M", "--to", tuners[0], "--to", tuners[1]).withAgent().start()
	alone, managed := s.box(installPNA(b, "alone"), tuners[0]), s.box(installPNA(b, "manager"), tuners[1], "boot")
	s.awaitAudience(2)
	pids := map[string]int{"alone": alone.cmd.Process.Pid, "manager": managed.cmd.Process.Pid, "managed": managed.agentPID()}
	measure := func(when string) {
		time.Sleep(settle)
		before, began := map[string]usage{}, time.Now()
		for name, pid := range pids {
			before[name] = usageOf(pid)
		}
		time.Sleep(window)
		for name, pid := range pids {
			after := usageOf(pid)
			b.ReportMetric(100*(after.cpu-before[name].cpu).Seconds()/time.Since(began).Seconds(), when+"-"+name+"-cpu%")
			b.ReportMetric(max(before[name].resident, after.resident)/(1<<20), when+"-"+name+"-MiB")
			if name != "manager" && hasChildren(pid) {
				b.Errorf("the idle agent (%s) still has a sandbox", name)
			}
		}
	}
	measure("fresh")

	image := builtin.Image()
	s.upload(builtin.Blob().Bytes)
	image.Data = s.upload(commonData(b, 0, 64<<20))
	instance := s.wake(image, 2)
	s.oddci("run", "--instance", instance.String(), "--range", "1..1000", "--chunk", "100", "-o", filepath.Join(b.TempDir(), "out"))
	testenv.Check(b, s.api().ReleaseInstance(b.Context(), instance))
	alone.await("idle:")
	managed.await("idle:")
	measure("worked")
	b.ReportMetric(0, "ns/op")
}

func hasChildren(pid int) bool {
	for _, list := range testenv.Must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		if children, _ := os.ReadFile(list); len(children) > 0 {
			return true
		}
	}
	return false
}

// BenchmarkNativeJob runs equal Lucas-Lehmer tests on two real boxes, and the same executable
// under xargs -P2, in turns. Boxes yield to every other process, so it needs a quiet machine.
func BenchmarkNativeJob(b *testing.B) {
	source := images.Source{Programs: []string{filepath.Join(testenv.Root(), "examples", "mersenne")}, Native: true}
	dir, program := b.TempDir(), testenv.Must(images.Load(b.Context(), source)).Blobs[0].Bytes
	executable, input, output := filepath.Join(dir, "mersenne"), filepath.Join(dir, "exponents"), filepath.Join(dir, "primes")
	exponents := strings.Repeat(fmt.Sprintln(*exponent), *nativeTasks)
	testenv.Check(b, os.WriteFile(executable, program, 0o700))
	testenv.Check(b, os.WriteFile(input, []byte(exponents), 0o600))

	tuners := []string{"udp://" + freeAddress(), "udp://" + freeAddress()}
	s := newStation(b, "--bitrate", "1M", "--to", tuners[0], "--to", tuners[1]).start()
	for _, tuner := range tuners {
		s.box("pna", tuner, "--allow-native")
	}
	s.awaitAudience(2)
	began := time.Now()
	instance := s.wake(box.Image{Programs: map[box.Platform]box.Digest{box.Linux(runtime.GOARCH): s.upload(program)}}, 2)
	wakeup := time.Since(began).Seconds()

	const rounds = 5
	var baselines, runs []float64
	for range rounds {
		began = time.Now()
		primes := testenv.Must(exec.Command(testenv.Program(b, "xargs"), "-P2", "-n1", "-a", input, "sh", "-c", `echo "$1" | "$0"`, executable).Output())
		baselines = append(baselines, time.Since(began).Seconds())

		var job struct {
			Job       uuid.UUID
			BoxesUsed int `json:"boxes_used"`
		}
		began = time.Now()
		testenv.Check(b, json.Unmarshal([]byte(s.oddci("run", "--json", "--instance", instance.String(), "--input", input, "-o", output)), &job))
		runs = append(runs, time.Since(began).Seconds())
		if string(primes) != exponents || string(testenv.Must(os.ReadFile(output))) != exponents || job.BoxesUsed != 2 {
			b.Fatalf("the outputs differ, or not two boxes but %d worked", job.BoxesUsed)
		}
		testenv.Check(b, s.api().Delete(b.Context(), job.Job))
	}
	slices.Sort(baselines)
	slices.Sort(runs)
	b.ReportMetric(baselines[rounds/2], "xargs-s")
	b.ReportMetric(wakeup, "wakeup-s")
	b.ReportMetric(runs[rounds/2], "run-s")
	b.ReportMetric(100*baselines[rounds/2]/runs[rounds/2], "%-of-xargs")
	b.ReportMetric(0, "ns/op")
}
