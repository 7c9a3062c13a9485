//go:build linux

package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/oddci/oddci/internal/testenv"
)

// host is a network namespace with one address, on a switch that leads nowhere else.
type host struct {
	t      testing.TB
	holder *process // keeps the namespace
	ip     net.IP
}

func newNamespace(t testing.TB) *host {
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root, for network namespaces")
	}
	testenv.Program(t, "ip")
	testenv.Program(t, "nsenter")
	cmd := exec.Command("sleep", "3600")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	probe := exec.Command("true")
	if probe.SysProcAttr = cmd.SysProcAttr; probe.Run() != nil {
		testenv.Missing(t, "network namespaces")
	}
	h := &host{t: t, holder: start(t, cmd)}
	h.configure("link set lo up")
	return h
}

// newHosts returns the hosts 192.0.2.1 and so on.
func newHosts(t testing.TB, count int) (hosts []*host) {
	hub := newNamespace(t)
	hub.configure("link add switch type bridge", "link set switch up")
	for i := range count {
		h := newNamespace(t)
		h.ip = net.IPv4(192, 0, 2, byte(i+1))
		hub.configure(fmt.Sprintf("link add port%d type veth peer name eth0 netns %d", i, h.holder.cmd.Process.Pid), fmt.Sprintf("link set port%d master switch up", i))
		h.configure(fmt.Sprintf("address add %s/24 dev eth0", h.ip), "link set eth0 up")
		hosts = append(hosts, h)
	}
	return hosts
}

func (h *host) namespace() string { return fmt.Sprintf("/proc/%d/ns/net", h.holder.cmd.Process.Pid) }

func (h *host) at(port int) string { return fmt.Sprint(h.ip, ":", port) }

// enter has a command run on the host.
func (h *host) enter(cmd *exec.Cmd) *exec.Cmd {
	if h != nil {
		cmd.Args = append([]string{"nsenter", "--net=" + h.namespace(), cmd.Path}, cmd.Args[1:]...)
		cmd.Path = testenv.Program(h.t, "nsenter")
	}
	return cmd
}

func (h *host) configure(commands ...string) {
	h.t.Helper()
	for _, command := range commands {
		if out, err := h.enter(exec.Command("ip", strings.Fields(command)...)).CombinedOutput(); err != nil {
			h.t.Fatalf("ip %s: %v: %s", command, err, out)
		}
	}
}

// dial connects from the host. Its thread has to live on, since the processes that it has started would end with it.
func (h *host) dial(_ context.Context, network, address string) (conn net.Conn, err error) {
	var dialing sync.WaitGroup
	dialing.Go(func() {
		namespace := testenv.Must(os.Open(h.namespace()))
		defer namespace.Close()
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		home := testenv.Must(os.Open("/proc/thread-self/ns/net"))
		defer home.Close()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = net.DialTimeout(network, address, patience)
			testenv.Check(h.t, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
		}
	})
	dialing.Wait()
	return conn, err
}
