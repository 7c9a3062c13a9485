package dve_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

func TestCommonDataIsTheReadOnlyWorkingDirectory(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		run(t, guest, "list .").wantOutput(t, ". ")
		guest = withData(t, guest, map[string]string{"input.txt": "1", "tmp/b": "2", "out/c": "3"})
		for _, script := range []string{
			"write input.txt 5", "write new 5", "remove tmp/b", "mkdir d", "cut input.txt",
			"rename input.txt x", "rename input.txt $TMPDIR/x", "link input.txt $TMPDIR/x", "write {} 1",
		} {
			run(t, guest, script).wantRefused(t, script)
		}
		run(t, guest, "read input.txt + read ./tmp/b + read out/../out/c + list .").wantOutput(t, "123. input.txt out out/c tmp tmp/b ")
	})
}

func TestNoFileOutsideTheImage(t *testing.T) {
	outside := writeTree(t, map[string]string{"secret": "kept"})
	secret := filepath.Join(outside, "secret")
	climb := strings.Repeat("../", 20) + secret
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		for _, script := range []string{
			"read " + secret, "read " + climb, "read $TMPDIR/" + climb, "list " + outside,
			"write " + secret + " 1", "write " + secret + "2 1", "remove " + secret, "cut " + secret,
			"rename " + secret + " $TMPDIR/x", "link " + secret + " $TMPDIR/x", "symlink " + secret + " $TMPDIR/x + read $TMPDIR/x",
		} {
			run(t, guest, script).wantRefused(t, script)
		}
	})
	if content, _ := os.ReadFile(secret); string(content) != "kept" {
		t.Errorf("the file now holds %q", content)
	}
}

func TestTempIsPrivateAndBounded(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		run(t, guest, "mkdir $TMPDIR/a/b + write $TMPDIR/x 3 + rename $TMPDIR/x $TMPDIR/a/y + read $TMPDIR/a/y + list $TMPDIR").
			wantOutput(t, "xxx. a a/b a/y ")
		run(t, guest, "list $TMPDIR + litter free 40").wantOutput(t, ". ")
		for _, script := range []string{"write $TMPDIR/x " + strconv.Itoa(tempSize+1), "litter keep 40 + sleep 1000000", "litter hide 40 + sleep 1000000"} {
			if r := run(t, guest, script); r.Fault != box.TooMuchOutput {
				r.wantRefused(t, script)
			}
			run(t, guest, "list $TMPDIR").wantOutput(t, ". ")
		}
	})
}

func TestInAndOut(t *testing.T) {
	guest := withData(t, wasiGuest(t), map[string]string{"input.txt": "data "})
	outside := writeTree(t, map[string]string{"secret": "kept"})
	in, out := writeTree(t, map[string]string{"2": "b ", "1": "a "}), t.TempDir()
	mounted := func(script string) result {
		return runOn(t, shared, guest, box.Task{Args: strings.Fields(script), In: in, Out: out})
	}
	mounted("read input.txt + read in/1 + write out/x 2 + list .").wantOutput(t, "data a . in in/1 in/2 input.txt out out/x ")
	if content, _ := os.ReadFile(filepath.Join(out, "x")); string(content) != "xx" {
		t.Errorf("out/x holds %q", content)
	}
	testenv.Check(t, os.Symlink(outside, filepath.Join(in, "door")))
	for _, script := range []string{"write in/1 1", "remove in/2", "read in/door/secret", "symlink " + outside + " out/door"} {
		mounted(script).wantRefused(t, script)
	}
	run(t, guest, "read in/1").wantRefused(t, "a later task")
}

func TestTheDiskCacheIsBounded(t *testing.T) {
	dir := t.TempDir()
	pool := newPool(t, dve.Options{Dir: dir, Workers: 1, CacheSize: 1 << 20})
	for i := range 12 {
		program := withData(t, builtin.Program(), map[string]string{"big": strconv.Itoa(i) + strings.Repeat("x", 300<<10)})
		// A custom section makes it another module.
		program.Code = box.NewBlob([]byte(string(program.Code.Bytes) + "\x00\x02\x01" + string(rune('a'+i%9))))
		runOn(t, pool, program, box.Task{Stdin: strings.NewReader("x")}).wantOutput(t, "x")
		if kept, _ := filepath.Glob(filepath.Join(dir, "*", "store", "*", "big")); len(kept) != min(i+1, 3) {
			t.Fatalf("after %d images it keeps %d", i+1, len(kept))
		}
	}
}
