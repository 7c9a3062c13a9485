package dve_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

// ownBinary can be run by a user who cannot reach its directory.
const ownBinary = "/proc/self/exe"

// TestEveryKindOfConfinement runs the tests of native tasks again, in a child for each kind and user.
func TestEveryKindOfConfinement(t *testing.T) {
	const tests = "^Test(Native|Arguments|ATaskPastALimit|Cancellation|CommonData|NoFile|TempIs|AChildIs|DeletedAnd|Output|Checkpoint|Frozen)"
	needOwnRoot(t)
	guest := filepath.Join(openDir(t), "guest")
	testenv.Check(t, os.WriteFile(guest, nativeGuest(t).Code.Bytes, 0o644))
	kinds := []string{"own/without-landlock", "own/landlock-only"}
	if os.Geteuid() == 0 {
		kinds = append(kinds, "own/chroot-only", "nobody/best", "nobody/without-landlock", "nobody/landlock-only")
	}
	for _, name := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			user, kind, _ := strings.Cut(name, "/")
			if kind == "landlock-only" && !dve.HasLandlock() {
				testenv.Missing(t, "Landlock")
			}
			chosen := tests
			if user == "nobody" && kind != "without-landlock" { // it is slow to unpack
				chosen += "|^TestPython"
			}
			child := exec.CommandContext(t.Context(), ownBinary, "-test.v", "-test.run="+chosen)
			child.Dir = openDir(t)
			child.Env = []string{kindVariable + "=" + kind, guestVariable + "=" + guest, "TMPDIR=" + child.Dir, "PATH=/usr/bin:/bin"}
			if user == "nobody" {
				child.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
			}
			output, err := child.CombinedOutput()
			if err != nil {
				t.Error(err)
			}
			t.Logf("%s", output)
		})
	}
}

// openDir returns a directory that every user can write to.
func openDir(t *testing.T) string {
	dir := testenv.Must(os.MkdirTemp("", "dve"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	testenv.Check(t, os.Chmod(dir, 0o777))
	return dir
}
