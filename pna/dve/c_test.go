package dve_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func compileC(t testing.TB, platform box.Platform, source string, flags ...string) box.Program {
	compiler := "cc"
	if platform == box.WASI {
		compiler, flags = "clang", append(flags, "--target=wasm32-wasi")
		testenv.Program(t, "wasm-ld")
	} else {
		needNative(t)
	}
	output := filepath.Join(t.TempDir(), "program")
	if messages, err := exec.Command(testenv.Program(t, compiler), append(flags, "-O2", "-o", output, source)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, messages)
	}
	code, err := os.ReadFile(output)
	testenv.Check(t, err)
	return box.Program{Platform: platform, Code: box.NewBlob(code)}
}

func manualsProgram(t testing.TB) (path string) {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "tasks.md"))
	testenv.Check(t, err)
	source := regexp.MustCompile("(?s)```c\n(.*?)```").FindSubmatch(manual)[1]
	return filepath.Join(writeTree(t, map[string]string{"main.c": string(source)}), "main.c")
}

func TestCPrograms(t *testing.T) {
	for _, platform := range []box.Platform{box.WASI, box.Linux(runtime.GOARCH)} {
		t.Run(string(platform), func(t *testing.T) {
			collatz := compileC(t, platform, manualsProgram(t), "-static")
			runOn(t, shared, collatz, box.Task{Stdin: strings.NewReader("1\n27\r\n97")}).wantOutput(t, "1\t0\n27\t111\n97\t118\n")

			files := withData(t, compileC(t, platform, "testdata/files.c", "-static"), map[string]string{"a.txt": "data "})
			runOn(t, shared, files, box.Task{Args: []string{"{}"}, Stdin: strings.NewReader("input ")}).wantOutput(t, "data input temp a.txt")
		})
	}
}

func TestADynamicProgramGetsAHint(t *testing.T) {
	r := run(t, compileC(t, box.Linux(runtime.GOARCH), manualsProgram(t)), "")
	if r.Fault != box.Crashed || !strings.Contains(string(r.Stderr), "needs the loader /lib") {
		t.Errorf("fault %q, stderr %q", r.Fault, r.Stderr)
	}
}

func TestTheEnginesEdges(t *testing.T) {
	edges := compileC(t, box.WASI, "testdata/edges.c")
	runOn(t, shared, edges, box.Task{Args: []string{"grow"}, Limits: box.Limits{Memory: 8 << 30}}).wantOutput(t, "65535 pages")
	runOn(t, shared, edges, box.Task{Args: []string{"poll"}, Limits: box.Limits{Time: 20 * time.Second}}).wantOutput(t, "returned")
	if r := run(t, edges, "bottomless"); r.Fault != box.Crashed || !strings.Contains(string(r.Stderr), "stack overflow") {
		t.Errorf("fault %q, stderr %.300q", r.Fault, r.Stderr)
	}
	run(t, edges, "deep 100000").wantOutput(t, "100000")
}

func TestTheInterpretersDepthFollowsTheMemoryLimit(t *testing.T) {
	edges := compileC(t, box.WASI, "testdata/edges.c")
	for _, c := range []struct {
		depth  string
		memory int64
		want   box.Fault
	}{{"100", 16 << 20, ""}, {"2000", 16 << 20, box.TooDeep}, {"10000", 128 << 20, ""}, {"11000", 128 << 20, box.TooDeep}} {
		var stdout strings.Builder
		task := box.Task{Args: []string{"deep", c.depth}, Stdout: &stdout, Limits: box.Limits{Memory: c.memory}}
		r := result{testenv.Must(shared.AsOn("arm").Run(t.Context(), edges, task)), stdout.String()}
		if r.wantFault(t, c.want); c.want == "" {
			r.wantOutput(t, c.depth)
		}
	}
}
