package dve_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

const tempSize = 2 << 20

// shared serves most tests, so that the guest is compiled once.
var shared *dve.Pool

func TestMain(m *testing.M) {
	dve.Main()
	if dir := os.Getenv(hostVariable); dir != "" {
		host(dir, os.Args[1], os.Args[2:])
		return
	}
	var err error
	if shared, err = dve.NewPool(confined(dve.Options{Workers: 1, TempSize: tempSize, AllowNative: true})); err != nil {
		panic(err)
	}
	defer shared.Close()
	m.Run()
}

const (
	hostVariable  = "TEST_POOL_DIR"    // makes the test binary a program with a pool, in that directory
	kindVariable  = "TEST_CONFINEMENT" // has pools use that kind, and not the best
	guestVariable = "TEST_GUEST"       // the native guest, built already
)

func confined(options dve.Options) dve.Options { return options.Confined(os.Getenv(kindVariable)) }

func hasOwnRoot() bool { return confined(dve.Options{}).OwnRoot() }

func needOwnRoot(t testing.TB) {
	t.Helper()
	if needNative(t); !hasOwnRoot() {
		t.Skip("tasks have no root of their own")
	}
}

// host runs one task between its own stdin and stdout.
func host(dir, path string, args []string) {
	code, err := os.ReadFile(path)
	if err != nil {
		panic(err)
	}
	program := box.Program{Code: box.NewBlob(code)}
	program.Platform, _ = images.CheckProgram(code)
	pool, err := dve.NewPool(confined(dve.Options{Dir: dir, AllowNative: true, LowPriority: true}))
	if err != nil {
		panic(err)
	}
	defer pool.Close()
	outcome, err := pool.Run(context.Background(), program, box.Task{Args: args, Stdin: os.Stdin, Stdout: os.Stdout})
	if err != nil || outcome.Failed() {
		fmt.Println(err, outcome.Fault, string(outcome.Stderr))
	}
}

func loadGuest(native bool) func() (images.Bundle, error) {
	return sync.OnceValues(func() (images.Bundle, error) {
		return images.Load(context.Background(), images.Source{Programs: []string{"testdata/guest"}, Native: native})
	})
}

var wasiBundle, nativeBundle = loadGuest(false), loadGuest(true)

func guestOf(t testing.TB, load func() (images.Bundle, error)) box.Program {
	t.Helper()
	bundle, err := load()
	testenv.Check(t, err)
	for platform := range bundle.Image.Programs {
		program, _ := bundle.Program(platform)
		return program
	}
	panic("no program")
}

func wasiGuest(t testing.TB) box.Program { return guestOf(t, wasiBundle) }

func needNative(t testing.TB) {
	t.Helper()
	if err := dve.NativeSupport(); err != nil {
		testenv.Missing(t, "a kernel that confines native images: "+err.Error())
	}
}

func nativeGuest(t testing.TB) box.Program {
	needNative(t)
	if path := os.Getenv(guestVariable); path != "" {
		return box.Program{Platform: box.Linux(runtime.GOARCH), Code: box.NewBlob(testenv.Must(os.ReadFile(path)))}
	}
	return guestOf(t, nativeBundle)
}

// eachPlatform runs a test of what WASI and native tasks have in common.
func eachPlatform(t *testing.T, test func(*testing.T, box.Program)) {
	if os.Getenv(kindVariable) == "" {
		t.Run("wasi", func(t *testing.T) { test(t, wasiGuest(t)) })
	}
	t.Run("native", func(t *testing.T) { test(t, nativeGuest(t)) })
}

func newPool(t testing.TB, options dve.Options) *dve.Pool {
	t.Helper()
	pool, err := dve.NewPool(confined(options))
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, pool.Close()) })
	return pool
}

type result struct {
	box.Outcome
	stdout string
}

func runOn(t testing.TB, pool *dve.Pool, program box.Program, task box.Task) result {
	t.Helper()
	var stdout bytes.Buffer
	task.Stdout = &stdout
	outcome, err := pool.Run(t.Context(), program, task)
	testenv.Check(t, err)
	return result{outcome, stdout.String()}
}

func act(script string) box.Task { return box.Task{Args: strings.Fields(script)} }

func run(t testing.TB, program box.Program, script string) result {
	t.Helper()
	return runOn(t, shared, program, act(script))
}

func (r result) wantOutput(t testing.TB, want string) {
	t.Helper()
	if r.Failed() || r.stdout != want {
		t.Errorf("exit %d, fault %q, stderr %q, stdout %.200q; want %.200q", r.ExitCode, r.Fault, r.Stderr, r.stdout, want)
	}
}

func (r result) wantFault(t testing.TB, want box.Fault) {
	t.Helper()
	if r.Fault != want {
		t.Errorf("exit %d, fault %q, stderr %.300q; want fault %q", r.ExitCode, r.Fault, r.Stderr, want)
	}
}

// wantRefused checks that the guest tried, and got an error.
func (r result) wantRefused(t testing.TB, script string) {
	t.Helper()
	if r.ExitCode != 3 || !bytes.HasPrefix(r.Stderr, []byte("refused")) {
		t.Errorf("%s: exit %d, fault %q, stderr %.300q, stdout %.100q; want a refusal", script, r.ExitCode, r.Fault, r.Stderr, r.stdout)
	}
}

func writeTree(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		testenv.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func withData(t testing.TB, program box.Program, files map[string]string) box.Program {
	t.Helper()
	var err error
	program.Data, err = images.LoadData(writeTree(t, files))
	testenv.Check(t, err)
	return program
}

// writerFunc lets a test act when a task's output arrives.
type writerFunc func(p []byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}
