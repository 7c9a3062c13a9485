package dve

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
)

// setupVariable carries a child's setup, and marks the process as a child.
const setupVariable = "DVE_SANDBOX_SETUP"

// noSpaceExitCode is that of a child that has met a full disk.
const noSpaceExitCode = 3

type role string

const (
	compilerRole role = "compiler"
	wasiRole     role = "wasi"
	launcherRole role = "launcher"
	probeRole    role = "probe" // it tries a kind of confinement, and exits
)

// setup is what a child is told at its start.
type setup struct {
	Role        role
	Read, Write []string // the only paths that it may use
	TaskDir     string
	In, Out     string
	TempSize    int64
	Workers     int
	LowPriority bool
	Interpret   bool // an engine does not compile
	MaxLandlock int  // the version that an engine uses at most; zero for the kernel's

	// A launcher serves one program.
	Confinement confinement
	Image, Data string // directories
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
		if errors.Is(err, syscall.ENOSPC) {
			os.Exit(noSpaceExitCode)
		}
		os.Exit(1)
	}
	os.Exit(0)
}

func runChild(encoded string) error {
	var s setup
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		return err
	}
	if s.Role == launcherRole || s.Role == probeRole {
		return runLauncher(s)
	}
	if err := confineEngine(s); err != nil {
		return fmt.Errorf("confine the sandbox: %w", err)
	}
	return serve(s, linkToPool())
}

// childCommand returns the command that runs this binary as a child. It gets
// none of our environment, which may hold tokens.
func (o Options) childCommand(s setup) (*exec.Cmd, error) {
	s.TempSize, s.Workers, s.LowPriority = o.TempSize, o.Workers, o.LowPriority
	s.Interpret, s.MaxLandlock = s.Interpret || interprets(runtime.GOARCH), o.maxLandlock
	encoded, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	path, args, err := ownCommand()
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{
		Path:        path,
		Args:        append(args, "sandbox"),
		Env:         []string{setupVariable + "=" + string(encoded)},
		SysProcAttr: childAttributes(s),
	}, nil
}
