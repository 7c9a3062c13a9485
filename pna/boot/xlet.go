package boot

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/oddci/oddci/tsmux"
)

const (
	// An agent that does not keep up loses packets, as from a real tuner, and never holds up the manager.
	feedDepth = 4096
	// An agent that is being destroyed has this long to sign off.
	destroyGrace = 5 * time.Second
)

// xlet is the agent's process.
type xlet struct {
	process *os.Process
	started time.Time
	feed    chan []byte   // nil once the stream has ended
	ready   chan struct{} // closes when it has initialised; the manager then sets it to nil
	exited  chan error
	gone    chan struct{} // closes when it has ended, however
}

// startXlet runs an agent, and gives it the first packets of the recording, if any, before its feed.
func startXlet(path string, config Config, played int64) (*xlet, error) {
	readyOut, readyIn, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer readyIn.Close()
	cmd := exec.Command(path, append([]string{"--" + ManagedFlag, "--tuner", "-"}, config.Args...)...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = config.Stdout, config.Stderr, []*os.File{readyIn}, destroyGrace
	tuner, err := cmd.StdinPipe()
	if err == nil {
		cmd.SysProcAttr, err = childAttributes()
	}
	x := &xlet{started: time.Now(), feed: make(chan []byte, feedDepth), ready: make(chan struct{}), exited: make(chan error, 1), gone: make(chan struct{})}
	if err == nil {
		err = x.start(cmd)
	}
	if err != nil {
		return nil, errors.Join(err, readyOut.Close())
	}
	go func(ready chan<- struct{}) {
		defer readyOut.Close()
		if n, _ := readyOut.Read(make([]byte, 1)); n == 1 {
			close(ready)
		}
	}(x.ready)
	go func(feed <-chan []byte) {
		defer tuner.Close()
		catchUp(tuner, config.Recording, played)
		for packets := range feed {
			_, _ = tuner.Write(packets) // an agent that has gone is seen by its exit
		}
	}(x.feed)
	return x, nil
}

// start keeps a thread until the process has ended: to the kernel, that thread is its parent.
func (x *xlet) start(cmd *exec.Cmd) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := cmd.Start()
		x.process = cmd.Process
		started <- err
		if err == nil {
			x.exited <- cmd.Wait()
			close(x.gone)
		}
	}()
	return <-started
}

func catchUp(w io.Writer, recording string, played int64) {
	file, err := os.Open(recording)
	if err != nil {
		return // the agent makes do with what comes
	}
	defer file.Close()
	out, packets := bufio.NewWriter(w), tsmux.NewReader(file)
	defer out.Flush()
	for range played {
		packet, err := packets.Next()
		if err != nil {
			return
		}
		_, _ = out.Write(packet[:])
	}
}

func (x *xlet) tune(packets []byte) {
	select {
	case x.feed <- packets:
	default:
	}
}

func (x *xlet) endFeed() {
	if x.feed != nil {
		close(x.feed)
		x.feed = nil
	}
}

// signal ignores a process that has ended, which is seen by its exit.
func (x *xlet) signal(signal os.Signal) { _ = x.process.Signal(signal) }

// destroy ends the process, with time to sign off unless it is to be killed.
func (x *xlet) destroy(kill bool) {
	defer x.endFeed()
	if !kill {
		x.signal(syscall.SIGTERM)
		select {
		case <-x.gone:
			return
		case <-time.After(destroyGrace):
		}
	}
	x.signal(os.Kill)
	<-x.gone
}
