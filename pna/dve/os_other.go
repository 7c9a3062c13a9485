//go:build !linux

package dve

import (
	"os"
	"os/exec"
	"runtime/debug"
)

// engineThreads leaves one to notice that the parent has ended.
const engineThreads = 2

func ownCommand() (path string, args []string, err error) {
	path, err = os.Executable()
	return path, []string{os.Args[0]}, err
}

func startChild(cmd *exec.Cmd) error { return cmd.Start() }

// confineEngine can only end this process with its parent. A collection would wait
// for a spinning guest and hold that up, so there is one only when memory calls for it.
func confineEngine(s setup) error {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(256 << 20)
	parent := os.Getppid()
	go func() {
		awaitExit(parent)
		os.Exit(1)
	}()
	return lowerPriority(s)
}

func sampleProcess(int) sample { return sample{} }

func linkToPool() *link { return newLink(os.Stdin, os.Stdout) }

func lacksRoom(string, uint64) bool { return false }

func isInMemory(string) bool { return false }
