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

// sandbox is the pool's end of a child that compiles or runs WASI modules.
type sandbox struct {
	*link
	cmd     *exec.Cmd
	pipes   [2]*os.File
	stderr  clip          // the child's own; read it only once it has exited
	exited  chan struct{} // closed when the process is gone
	loaded  map[string]bool
	cpuTime time.Duration // as last reported
	memory  int64         // with its modules loaded
}

func (p *Pool) startSandbox(s setup) (*sandbox, error) {
	cmd, err := p.childCommand(s)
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

	b := &sandbox{
		link:   newLink(fromChild, toChild),
		cmd:    cmd,
		pipes:  [2]*os.File{fromChild, toChild},
		exited: make(chan struct{}),
		loaded: map[string]bool{},
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, &b.stderr
	if err := startChild(cmd); err != nil {
		toChild.Close()
		fromChild.Close()
		return nil, fmt.Errorf("start a sandbox: %w", err)
	}
	unhook := context.AfterFunc(p.life, b.kill)
	go func() {
		_ = cmd.Wait()
		unhook()
		close(b.exited)
	}()
	return b, nil
}

// load has the child compile the module in dir, or read what was compiled.
func (b *sandbox) load(ctx context.Context, dir string) error {
	limited, cancel := context.WithTimeoutCause(ctx, maxCompileTime, unfitError("the module takes too long to compile"))
	defer cancel()
	defer context.AfterFunc(limited, b.kill)()

	_ = b.send(loadFrame, []byte(dir)) // a dead child shows in the answer
	kind, body, err := b.receive()
	switch {
	case limited.Err() != nil:
		return context.Cause(limited)
	case err != nil || kind != loadedFrame:
		b.stop()
		if b.panicked() {
			return unfitError("the module does not compile: " + b.lastWords())
		}
		if b.cmd.ProcessState.ExitCode() == noSpaceExitCode {
			return fmt.Errorf("compile the module in %s: %w", dir, syscall.ENOSPC)
		}
		return errors.New(b.lastWords())
	case len(body) > 0:
		return unfitError(body)
	}
	b.loaded[dir] = true
	now := sampleProcess(b.cmd.Process.Pid)
	b.cpuTime, b.memory = max(b.cpuTime, now.cpuTime), now.memory
	return nil
}

func (b *sandbox) kill() { _ = b.cmd.Process.Kill() }

func (b *sandbox) stop() {
	b.kill()
	<-b.exited
	b.pipes[0].Close()
	b.pipes[1].Close()
}

// panicked reports whether a stopped child met a bug. Its exit status would not tell:
// Go's runtime has the same one for a lack of memory or threads.
func (b *sandbox) panicked() bool {
	stderr := b.stderr.bytes()
	return bytes.HasPrefix(stderr, []byte("panic:")) && !saysOutOfMemory(stderr)
}

// killedFromOutside reports whether a child that ended by itself had SIGKILL. No WASI
// guest can send that, and the kernel does when the machine is out of memory.
func (b *sandbox) killedFromOutside() bool {
	status, _ := b.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signal() == syscall.SIGKILL && len(b.stderr.bytes()) == 0
}

// lastWords says why a stopped child ended.
func (b *sandbox) lastWords() string {
	reason, _, _ := strings.Cut(string(b.stderr.bytes()), "\n")
	return strings.TrimSuffix(fmt.Sprintf("the sandbox ended (%s): %s", b.cmd.ProcessState, reason), ": ")
}
