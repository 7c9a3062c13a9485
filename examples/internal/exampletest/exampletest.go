// Package exampletest runs the examples as boxes do: built for WASI, in a sandbox.
package exampletest

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/pna/dve"
)

var (
	pool  *dve.Pool
	built = map[string]box.Blob{} // by directory
)

// Main is the TestMain of a package that uses [Load].
func Main(m *testing.M) {
	dve.Main()
	var err error
	if pool, err = dve.NewPool(dve.Options{Workers: 1}); err != nil {
		panic(err)
	}
	defer pool.Close()
	m.Run()
}

// Example is a program that a test runs.
type Example struct {
	t       *testing.T
	program box.Program
}

// Load builds the package in dir, with the common data in data, if any.
func Load(t *testing.T, dir, data string) Example {
	t.Helper()
	if built[dir].Bytes == nil {
		bundle, err := images.Load(context.Background(), images.Source{Programs: []string{dir}})
		if err != nil {
			t.Fatal(err)
		}
		built[dir] = bundle.Blobs[0]
	}
	e := Example{t, box.Program{Platform: box.WASI, Code: built[dir]}}
	if data != "" {
		var err error
		if e.program.Data, err = images.LoadData(data); err != nil {
			t.Fatal(err)
		}
	}
	return e
}

func (e Example) try(task box.Task) (string, box.Outcome) {
	e.t.Helper()
	var stdout strings.Builder
	task.Stdout = &stdout
	outcome, err := pool.Run(e.t.Context(), e.program, task)
	if err != nil {
		e.t.Fatal(err)
	}
	return stdout.String(), outcome
}

// Run returns the output of a task that has to succeed.
func (e Example) Run(task box.Task) string {
	e.t.Helper()
	stdout, outcome := e.try(task)
	if outcome.Failed() {
		e.t.Fatalf("exit %d %s: %s", outcome.ExitCode, outcome.Fault, outcome.Stderr)
	}
	return stdout
}

// Filter returns the output for an input.
func (e Example) Filter(input string, args ...string) string {
	e.t.Helper()
	return e.Run(box.Task{Stdin: strings.NewReader(input), Args: args})
}

// Want checks the output for an input.
func (e Example) Want(input, want string) {
	e.t.Helper()
	if diff := cmp.Diff(want, e.Filter(input)); diff != "" {
		e.t.Errorf("input %.80q (-want +got):\n%s", input, diff)
	}
}

// WantFailure checks that an input fails with a message.
func (e Example) WantFailure(input, message string) {
	e.t.Helper()
	_, outcome := e.try(box.Task{Stdin: strings.NewReader(input)})
	if outcome.ExitCode != 1 || !strings.Contains(string(outcome.Stderr), message) {
		e.t.Errorf("input %.80q: exit %d, stderr %q; want a failure with %q", input, outcome.ExitCode, outcome.Stderr, message)
	}
}

// Read returns a file's text.
func Read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
