package dve

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

// inChild runs the rest of a test in a process of its own, which it may confine.
func inChild(t *testing.T) (dir string, isChild bool) {
	const variable = "TEST_CONFINED_DIR"
	if _, err := landlockOnly(); err != nil {
		testenv.Missing(t, "Landlock and seccomp: "+err.Error())
	}
	if dir = os.Getenv(variable); dir != "" {
		return dir, true
	}
	dir = t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "read"), 0o700), os.Mkdir(filepath.Join(dir, "write"), 0o700)); err != nil {
		t.Fatal(err)
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{variable + "=" + dir, "TMPDIR=" + t.TempDir()}
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return "", false
}

func granted(dir string) setup {
	return setup{Read: []string{filepath.Join(dir, "read")}, Write: []string{filepath.Join(dir, "write")}}
}

func checkFiles(t *testing.T, dir string) {
	_, outside := os.ReadDir(dir)
	_, read := os.ReadDir(filepath.Join(dir, "read"))
	readOnly, written := os.WriteFile(filepath.Join(dir, "read", "x"), nil, 0o600), os.WriteFile(filepath.Join(dir, "write", "x"), nil, 0o600)
	if !errors.Is(outside, os.ErrPermission) || read != nil || !errors.Is(readOnly, os.ErrPermission) || written != nil {
		t.Errorf("outside: %v; reading: %v; writing where it may only read: %v; writing: %v", outside, read, readOnly, written)
	}
}

// This is what a guest would meet that had broken out of WebAssembly.
func TestTheEnginesOwnConfinement(t *testing.T) {
	dir, isChild := inChild(t)
	if !isChild {
		return
	}
	locked, confined, checked := make(chan bool), make(chan bool), make(chan bool)
	go func() {
		runtime.LockOSThread()
		close(locked)
		<-confined
		if landlockVersion() >= landlockAllThreads {
			checkFiles(t, dir)
		}
		close(checked)
	}()
	<-locked
	if err := confineEngine(granted(dir)); err != nil {
		t.Fatal(err)
	}
	close(confined)
	<-checked

	checkFiles(t, dir)
	if _, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
		t.Error("it has a socket")
	}
	if syscall.Kill(os.Getppid(), 0) == nil {
		t.Error("it can signal its parent")
	}
}

// A newer kernel takes the ruleset that an older one would be given.
func TestEveryVersionOfLandlock(t *testing.T) {
	for version := 1; version <= min(landlockVersion(), landlockAllThreads); version++ {
		t.Run(strconv.Itoa(version), func(t *testing.T) {
			dir, isChild := inChild(t)
			if !isChild {
				return
			}
			runtime.LockOSThread()
			rules, err := newRuleset(version, grants{readRights: granted(dir).Read, writeRights: granted(dir).Write})
			testenv.Check(t, errors.Join(err, setNoNewPrivileges(), rules.restrictProcess()))
			checkFiles(t, dir)

			write := filepath.Join(dir, "write")
			moved := errors.Join(os.Mkdir(write+"/sub", 0o700), os.Rename(write+"/x", write+"/sub/x"))
			if (moved == nil) != (version >= landlockRefer) {
				t.Errorf("moving a file to another directory: %v", moved)
			}
			if signalled := syscall.Kill(os.Getppid(), 0); (signalled != nil) != (version >= 7) {
				t.Errorf("signalling its parent: %v", signalled)
			}
		})
	}
}
