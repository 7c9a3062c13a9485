//go:build !linux

package dve

import (
	"os"
	"os/exec"
	"runtime/debug"
)

// engineThreads leaves one to notice that the parent has ended.
const engineThreads = 2

func ownExecutable() (string, error) { return os.Executable() }

func startChild(cmd *exec.Cmd) error { return cmd.Start() }

// followParent ends this process with its parent. A collection would wait for a
// spinning guest and hold that up, so there is one only when memory calls for it.
func followParent() {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(engineMemory / 2)
	parent := os.Getppid()
	go func() {
		awaitExit(parent)
		os.Exit(1)
	}()
}

func sampleProcess(int) sample { return sample{} }
