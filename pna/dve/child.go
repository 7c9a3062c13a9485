package dve

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
)

// setupVariable carries a child's setup, and marks the process as a child.
const setupVariable = "DVE_SANDBOX_SETUP"

type role string

const (
	compilerRole role = "compiler"
	wasiRole     role = "wasi"
	nativeRole   role = "native"
)

// setup is what a child is told at its start.
type setup struct {
	Role        role
	Read, Write []string // the only directories that it may use
	Slot        string   // holds the task's input file and $TMPDIR
	In, Out     string
	TempSize    int64
	Workers     int
	LowPriority bool
	RealClock   bool
}

var mainCalled atomic.Bool

// Main turns the process into a sandbox if a [Pool] started it, and then never
// returns. Otherwise it returns at once. Call it first in main or TestMain.
func Main() {
	encoded, isChild := os.LookupEnv(setupVariable)
	if !isChild {
		mainCalled.Store(true)
		return
	}
	if err := runChild(encoded); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runChild(encoded string) error {
	var s setup
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		return err
	}
	followParent()
	return serve(s, newLink(os.Stdin, os.Stdout))
}

// childCommand returns the command that runs this binary as a child. It gets
// none of our environment, which may hold tokens.
func (p *Pool) childCommand(s setup) (*exec.Cmd, error) {
	s.TempSize, s.Workers = p.options.TempSize, p.options.Workers
	s.LowPriority, s.RealClock = p.options.LowPriority, p.options.RealClock
	encoded, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	self, err := ownExecutable()
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{
		Path:        self,
		Args:        []string{os.Args[0], "sandbox"},
		Env:         []string{setupVariable + "=" + string(encoded)},
		SysProcAttr: childAttributes(),
	}, nil
}
