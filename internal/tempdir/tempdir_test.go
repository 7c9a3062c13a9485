package tempdir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

// leave makes a directory as a killed process leaves it.
func leave(t *testing.T, parent, kind string) string {
	d := testenv.Must(Make(t.TempDir(), kind))
	testenv.Check(t, os.MkdirAll(filepath.Join(d.Path, "locked", "inner"), 0o700))
	testenv.Check(t, os.Chmod(filepath.Join(d.Path, "locked"), 0o500))
	t.Cleanup(func() { _ = RemoveTree(parent) })
	testenv.Check(t, d.marker.Close())
	path := filepath.Join(parent, filepath.Base(d.Path))
	testenv.Check(t, os.Rename(d.Path, path))
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestOnlyWhatADeadProcessLeftIsSwept(t *testing.T) {
	parent := t.TempDir()
	live, kept := testenv.Must(Make(parent, "state")), testenv.Must(Make(parent, "state"))
	testenv.Check(t, kept.Keep())
	Adopt(live.Path)
	adopted, users := leave(t, parent, "state"), filepath.Join(parent, "oddci-state")
	Adopt(adopted)
	testenv.Check(t, os.Mkdir(users, 0o700))
	released := filepath.Join(parent, "oddci-sandbox-1")
	testenv.Check(t, os.Mkdir(released, 0o700))
	testenv.Check(t, os.WriteFile(filepath.Join(released, "lock"), []byte("1\n"), 0o600))
	want := map[string]bool{
		markerOf(live.Path): true, kept.Path: true, adopted: true, users: true,
		released: false, leave(t, parent, "state"): false, leave(t, parent, "sandbox"): false,
	}

	testenv.Check(t, testenv.Must(Make(parent, "build")).Remove())
	for path, stays := range want {
		if exists(path) != stays {
			t.Errorf("%s: it should stay: %t", path, stays)
		}
	}
	if testenv.Check(t, live.Remove()); exists(live.Path) {
		t.Error("a removed directory is still there")
	}
}

func TestRootLeavesOtherUsersDirectories(t *testing.T) {
	parent := t.TempDir()
	theirs := leave(t, parent, "state")
	if os.Chown(theirs, os.Geteuid()+1, -1) != nil {
		testenv.Missing(t, "root")
	}
	if testenv.Check(t, testenv.Must(Make(parent, "state")).Remove()); !exists(theirs) {
		t.Error("another user's directory was swept")
	}
}
