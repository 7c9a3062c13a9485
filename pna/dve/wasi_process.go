package dve

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// maxCompileTime stops a module that is made to keep the compiler busy.
const maxCompileTime = 10 * time.Minute

// engineProcess is the pool's end of a child that compiles or runs WASI modules.
type engineProcess struct {
	*link
	cmd     *exec.Cmd
	pipes   [2]*os.File
	stderr  clippedBuffer // the child's own; read it only once it has exited
	exited  chan struct{} // closed when the process is gone
	loaded  map[string]bool
	cpuTime time.Duration // as last reported
	memory  int64         // with its modules loaded
}

func (p *Pool) startEngine(s setup) (*engineProcess, error) {
	cmd, err := p.options.childCommand(s)
	if err != nil {
		return nil, err
	}
	childIn, toChild, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	fromChild, childOut, err := os.Pipe()
	if err != nil {
		toChild.Close()
		return nil, err
	}
	defer childOut.Close()

	child := &engineProcess{
		link:   newLink(fromChild, toChild),
		cmd:    cmd,
		pipes:  [2]*os.File{fromChild, toChild},
		exited: make(chan struct{}),
		loaded: map[string]bool{},
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, &child.stderr
	if err := startChild(cmd); err != nil {
		toChild.Close()
		fromChild.Close()
		return nil, fmt.Errorf("start a sandbox: %w", err)
	}
	unhook := context.AfterFunc(p.life, child.kill)
	go func() {
		_ = cmd.Wait()
		unhook()
		close(child.exited)
	}()
	return child, nil
}

// load has the child compile the module in dir, or read what was compiled.
func (child *engineProcess) load(ctx context.Context, dir string) error {
	limited, cancel := context.WithTimeoutCause(ctx, maxCompileTime, unfitError("the module takes too long to compile"))
	defer cancel()
	defer context.AfterFunc(limited, child.kill)()

	_ = child.send(loadFrame, []byte(dir)) // a dead child shows in the answer
	kind, body, err := child.receive()
	switch {
	case limited.Err() != nil:
		return context.Cause(limited)
	case err != nil || kind != loadedFrame:
		child.stop()
		if child.panicked() {
			return unfitError("the module does not compile: " + child.endReason())
		}
		if child.cmd.ProcessState.ExitCode() == noSpaceExitCode {
			return fmt.Errorf("compile the module in %s: %w", dir, syscall.ENOSPC)
		}
		return errors.New(child.endReason())
	case len(body) > 0:
		return unfitError(body)
	}
	child.loaded[dir] = true
	now := sampleProcess(child.cmd.Process.Pid)
	child.cpuTime, child.memory = max(child.cpuTime, now.cpuTime), now.memory
	return nil
}

func (child *engineProcess) kill() { _ = child.cmd.Process.Kill() }

func (child *engineProcess) stop() {
	child.kill()
	<-child.exited
	child.pipes[0].Close()
	child.pipes[1].Close()
}

// panicked reports whether a stopped child met a bug. Its exit status would not tell:
// Go's runtime has the same one for a lack of memory or threads.
func (child *engineProcess) panicked() bool {
	stderr := child.stderr.bytes()
	return bytes.HasPrefix(stderr, []byte("panic:")) && !saysOutOfMemory(stderr)
}

// killedFromOutside reports whether a child that ended by itself had SIGKILL. No WASI
// guest can send that, and the kernel does when the machine is out of memory.
func (child *engineProcess) killedFromOutside() bool {
	status, _ := child.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signal() == syscall.SIGKILL && len(child.stderr.bytes()) == 0
}

// endReason says why a stopped child ended.
func (child *engineProcess) endReason() string {
	reason, _, _ := strings.Cut(string(child.stderr.bytes()), "\n")
	return strings.TrimSuffix(fmt.Sprintf("the sandbox ended (%s): %s", child.cmd.ProcessState, reason), ": ")
}
