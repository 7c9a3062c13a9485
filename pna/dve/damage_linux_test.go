package dve_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

func glob(t *testing.T, dir, pattern string) string {
	t.Helper()
	found := testenv.Must(filepath.Glob(filepath.Join(dir, pattern)))
	if len(found) != 1 {
		t.Fatalf("%s matches %q", pattern, found)
	}
	return found[0]
}

// wantRecovery allows one error of the sandbox, but no failure of the task. Files are
// verified only now and then, so tasks may read the damage for a moment.
func wantRecovery(t *testing.T, pool *dve.Pool, program box.Program, script, want string) {
	t.Helper()
	for {
		var stdout strings.Builder
		outcome, err := pool.Run(t.Context(), program, box.Task{Args: strings.Fields(script), Stdout: &stdout})
		if err == nil && outcome.Failed() {
			t.Fatalf("the task is blamed: %s: %s", outcome.Cause(), outcome.Stderr)
		}
		if err != nil || stdout.String() == want {
			break
		}
	}
	runOn(t, pool, program, act(script)).wantOutput(t, want)
}

func TestDeletedAndDamagedFilesAreMadeAgain(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		const script = "write $TMPDIR/a 9 + read table"
		dir := t.TempDir()
		pool, program := newPool(t, dve.Options{Workers: 1, Dir: dir, AllowNative: true}), withData(t, guest, map[string]string{"table": "whole"})
		runOn(t, pool, program, act(script)).wantOutput(t, "whole")
		for _, damage := range []func() error{
			func() error { return os.Truncate(glob(t, dir, "*/store/*/table"), 2) },
			func() error { return os.Remove(glob(t, dir, "*/store/*/table")) },
			func() error {
				for _, slot := range testenv.Must(filepath.Glob(filepath.Join(dir, "*/0*"))) {
					testenv.Check(t, os.RemoveAll(slot))
				}
				return nil
			},
			func() error { return os.RemoveAll(dir) },
		} {
			testenv.Check(t, damage())
			wantRecovery(t, pool, program, script, "whole")
		}
		testenv.Check(t, pool.Check(t.Context(), program))
	})
}

func TestMachineCodeThatChangedUnseenIsCompiledAgain(t *testing.T) {
	dir := t.TempDir()
	pool := newPool(t, dve.Options{Dir: dir})
	testenv.Check(t, pool.Prepare(t.Context(), builtin.Program()))
	testenv.Check(t, filepath.WalkDir(glob(t, dir, "*/store/*"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info := testenv.Must(entry.Info())
		testenv.Check(t, os.WriteFile(path, make([]byte, info.Size()), 0o600))
		return os.Chtimes(path, info.ModTime(), info.ModTime())
	}))
	wantRecovery(t, pool, builtin.Program(), "", "")
}

func TestASandboxThatIsKilledUnderATaskIsAtFault(t *testing.T) {
	task := act("spin")
	task.Stdout = writerFunc(func([]byte) {
		for _, child := range childrenOf(os.Getpid()) {
			_ = syscall.Kill(child, syscall.SIGKILL) // it may have ended
		}
	})
	if outcome, err := shared.Run(t.Context(), wasiGuest(t), task); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("got %+v, %v", outcome, err)
	}
	testenv.Check(t, shared.Check(t.Context(), box.Program{}))
}
