//go:build unix

package dve_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

// cpuOf returns the CPU time that work takes in this process and in the children
// that end during it. Unlike wall time, it holds on a busy machine.
func cpuOf(work func()) time.Duration {
	total := func() (sum time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			_ = syscall.Getrusage(who, &usage)
			sum += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return sum
	}
	before := total()
	work()
	return total() - before
}

func BenchmarkTinyTask(b *testing.B) {
	native := box.Linux(runtime.GOARCH)
	for _, c := range []struct {
		name    string
		program func(*testing.B) box.Program
	}{
		{"builtin", func(*testing.B) box.Program { return builtin.Program() }},
		{"builtin-with-40MB", func(b *testing.B) box.Program {
			return withData(b, builtin.Program(), map[string]string{"big": strings.Repeat("x", 40e6)})
		}},
		{"wasi-c", func(b *testing.B) box.Program { return compileC(b, box.WASI, manualsProgram(b)) }},
		{"wasi-go", func(b *testing.B) box.Program { return wasiGuest(b) }},
		{"native-c", func(b *testing.B) box.Program { return compileC(b, native, manualsProgram(b), "-static") }},
	} {
		b.Run(c.name, func(b *testing.B) {
			pool, program := newPool(b, dve.Options{Workers: 1, AllowNative: true}), c.program(b)
			runOn(b, pool, program, act("copy"))
			// A sandbox's CPU time shows when it has ended, so its start counts too.
			total := cpuOf(func() {
				for b.Loop() {
					runOn(b, pool, program, box.Task{Args: []string{"copy"}, Stdin: strings.NewReader("1\n")})
				}
				testenv.Check(b, pool.Close())
			})
			b.ReportMetric(float64(total.Microseconds())/float64(b.N), "cpu-µs/task")
		})
	}
}

// BenchmarkNative runs a CPU-bound program with and without the sandbox, in turn.
func BenchmarkNative(b *testing.B) {
	for _, steps := range []string{"100000000", "1000000000"} {
		b.Run(steps, func(b *testing.B) {
			guest, path := nativeGuest(b), filepath.Join(b.TempDir(), "guest")
			testenv.Check(b, os.WriteFile(path, guest.Code.Bytes, 0o700))
			testenv.Check(b, shared.Prepare(b.Context(), guest))
			var bare, confined time.Duration
			for b.Loop() {
				bare += cpuOf(func() { testenv.Check(b, exec.Command(path, "count", steps).Run()) })
				confined += run(b, guest, "count "+steps).CPUTime
			}
			b.ReportMetric(float64(bare.Milliseconds())/float64(b.N), "bare-cpu-ms")
			b.ReportMetric(float64(confined)/float64(bare), "times-bare")
		})
	}
}

// BenchmarkWASI runs the examples as WASI modules and natively, in turn.
func BenchmarkWASI(b *testing.B) {
	needNative(b)
	protein := func(length int) string { return ">p\n" + strings.Repeat("ACDEFGHIKLMNPQRSTVWY", length/20) + "\n" }
	for name, input := range map[string]string{"align": strings.Repeat(protein(400), 200), "mersenne": "9689\n"} {
		b.Run(name, func(b *testing.B) {
			dir := filepath.Join(testenv.Root(), "examples", name)
			data := writeTree(b, map[string]string{"query.fa": protein(400)})
			bundle, err := images.Load(b.Context(), images.Source{Programs: []string{dir, dir + "@wasi"}, Native: true, Data: data})
			testenv.Check(b, err)
			cpu := map[bool]time.Duration{} // by whether it is WASI
			for b.Loop() {
				for platform := range bundle.Image.Programs {
					program, _ := bundle.Program(platform)
					r := runOn(b, shared, program, box.Task{Stdin: strings.NewReader(input)})
					if r.Failed() {
						b.Fatalf("%s", r.Stderr)
					}
					cpu[platform == box.WASI] += r.CPUTime
				}
			}
			b.ReportMetric(float64(cpu[true].Milliseconds())/float64(b.N), "wasi-cpu-ms")
			b.ReportMetric(float64(cpu[true])/float64(cpu[false]), "times-native")
		})
	}
}
