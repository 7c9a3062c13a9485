//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/testenv"
)

// patience bounds every wait. It is there to end a test that hangs, not to time one.
const patience = 2 * time.Minute

var programs string

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == connectBoxes {
		tuneInBoxes(context.Background(), os.Args[2], os.Args[3], testenv.Must(strconv.Atoi(os.Args[4])))
		select {} // until it is killed
	}
	programs = testenv.Must(os.MkdirTemp("", "oddci-e2e-"))
	defer os.RemoveAll(programs)
	m.Run()
}

// build uses no flags of its own, to share what go test and the other packages' tests
// compile. The pna is the one of a release.
var build = sync.OnceValue(func() error {
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-buildvcs=false", "-o", programs, "./cmd/oddci", "github.com/nats-io/nats-server/v2")
	cmd.Dir = testenv.Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	agent, err := images.AgentRecipe(box.Linux(runtime.GOARCH)).Build(context.Background(), filepath.Join(testenv.Root(), "cmd", "pna"))
	return errors.Join(err, os.WriteFile(filepath.Join(programs, "pna"), agent, 0o700),
		os.Mkdir(filepath.Join(programs, filepath.Dir(agentless)), 0o700), os.Link(filepath.Join(programs, "oddci"), filepath.Join(programs, agentless)))
})

// agentless is oddci with no pna beside it, which spares a station compressing one at each start.
const agentless = "agentless/oddci"

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// transcript is what a process has written so far.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (b *transcript) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p...)
	return len(p), nil
}

func (b *transcript) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}

type process struct {
	t        testing.TB
	cmd      *exec.Cmd
	out, log transcript
	ended    chan struct{}
}

func command(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	testenv.Check(t, build())
	cmd := exec.Command(filepath.Join(programs, program), args...)
	cmd.Dir, cmd.SysProcAttr = t.TempDir(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Env = []string{"TMPDIR=" + cmd.Dir, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// start runs a process until the test ends, and shows its log if the test has failed.
func start(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.out, &p.log, time.Second
	testenv.Check(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(p.ended)
	}()
	t.Cleanup(func() {
		if p.stop(); t.Failed() {
			log := p.log.String()
			t.Logf("%s: %v\n%s", strings.Join(cmd.Args, " "), cmd.ProcessState, log[max(len(log)-1500, 0):])
		}
	})
	return p
}

func (p *process) signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) wait() (status int) {
	p.t.Helper()
	eventually(p.t, p.cmd.Path+" ends", func() bool { return !p.running() })
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	p.wait()
}

func (p *process) stop() (status int) {
	p.signal(syscall.SIGCONT)
	p.signal(syscall.SIGTERM)
	defer p.signal(syscall.SIGKILL)
	return p.wait()
}

func (p *process) said(text string) int { return strings.Count(p.log.String(), text) }

func (p *process) await(text string) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%s says %q", p.cmd.Path, text), func() bool { return !p.running() || p.said(text) > 0 })
	if p.said(text) == 0 {
		p.t.Fatalf("%s ended without saying %q", p.cmd.Path, text)
	}
}
