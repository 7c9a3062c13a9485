package dve_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

func keepingFiles(script string) box.Task {
	task := act(strings.ReplaceAll(script, "@", "$ODDCI_OUT/"))
	task.KeepFiles, task.Limits.Output = true, 1000
	return task
}

func TestOutputFiles(t *testing.T) {
	want := testenv.Must(box.PackFiles([]box.File{{Name: "a/é", Content: []byte("xx")}, {Name: "a.txt"}}))
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		r := runOn(t, shared, guest, keepingFiles("mkdir @a/empty + write @b 2 + rename @b @a/é + write @a.txt 0"))
		if r.wantOutput(t, ""); string(r.Files) != string(want) {
			t.Errorf("the files are %q", r.Files)
		}
		for script, fault := range map[string]box.Fault{
			"write @a 1 + exit 1":        "",
			"echo":                       "",
			"write @a 994":               box.TooMuchOutput,
			"write @a 992 + echo":        box.TooMuchOutput,
			`write @a\b 1`:               box.BadOutputFile,
			"write @a 1 + write @\x01 1": box.BadOutputFile,
		} {
			if r := runOn(t, shared, guest, keepingFiles(script)); r.Fault != fault || r.Files != nil {
				t.Errorf("%s: fault %q, stderr %q, files %q", script, r.Fault, r.Stderr, r.Files)
			}
		}
		if r := runOn(t, shared, guest, keepingFiles("write @a 1200000 + write $TMPDIR/a 1200000")); !r.Failed() || !strings.Contains(string(r.Stderr), "I/O error") && !strings.Contains(string(r.Stderr), "holds at most") {
			t.Errorf("past the limit on disk: fault %q, stderr %q", r.Fault, r.Stderr)
		}
	})
}

func TestOutputLinksAndModes(t *testing.T) {
	needOwnRoot(t)
	guest, secret := nativeGuest(t), writeTree(t, map[string]string{"secret": "kept"})
	for _, target := range []string{secret, secret + "/secret"} {
		runOn(t, shared, guest, keepingFiles("symlink "+target+" @a")).wantFault(t, box.BadOutputFile)
	}
	r := runOn(t, shared, guest, keepingFiles("mkdir @a + write @a/b 1 + lock /.task/out/a/b + lock /.task/out/a"))
	if r.wantOutput(t, ""); !strings.HasSuffix(string(r.Files), "a/bx") {
		t.Errorf("the files are %q", r.Files)
	}
}

func checkpointing(script string, checkpoint box.Checkpoint) box.Task {
	task := act(strings.ReplaceAll(script, "@", "${ODDCI_CHECKPOINT}"))
	task.Checkpoint = checkpoint
	return task
}

func TestCheckpointAtTheEnd(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		for _, c := range []struct {
			last, script, output string
			want                 []string
		}{
			{"", "write @ 1 + write @ 2 + exit 1", "", []string{"xx"}},
			{"old", "read @ + write @ 1 + exit 1", "old", []string{"x"}},
			{"old", "write @.new 2 + rename @.new @ + exit 1", "", []string{"xx"}},
			{"old", "write @.new 2 + exit 1", "", nil},
			{"old", "write @ 0 + exit 1", "", nil},
			{"old", "write @ 1", "", nil},
			{"old", "begin @ + flood", "", nil},
			{"", "read @", "", nil},
		} {
			var saved []string
			save := func(content []byte) { saved = append(saved, string(content)) }
			task := checkpointing(c.script, box.Checkpoint{Last: []byte(c.last), Save: save, Every: time.Hour})
			task.Limits.Output = 3
			if r := runOn(t, shared, guest, task); r.stdout != c.output || !slices.Equal(saved, c.want) {
				t.Errorf("%s: stdout %q, stderr %q, saved %q", c.script, r.stdout, r.Stderr, saved)
			}
		}
	})
}

func TestCheckpointsOfARunningTaskAreWhole(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var saved []string
		save := func(content []byte) {
			saved = append(saved, string(content))
			cancel()
		}
		const script = "begin @ + sleep 300 + write @.new 100000 + rename @.new @ + sleep 1000000"
		_, _ = shared.Run(ctx, guest, checkpointing(script, box.Checkpoint{Save: save, Every: 1}))
		if !slices.Equal(saved, []string{strings.Repeat("x", 100000)}) {
			t.Errorf("saved %.20q", saved)
		}
	})
}

func TestCheckpointOfACrashIsNotSaved(t *testing.T) {
	save := func(content []byte) { t.Errorf("saved %q", content) }
	runOn(t, shared, nativeGuest(t), checkpointing("begin @ + die", box.Checkpoint{Save: save, Every: 1})).wantFault(t, box.Crashed)
	if hasOwnRoot() {
		secret := writeTree(t, map[string]string{"secret": "kept"}) + "/secret"
		runOn(t, shared, nativeGuest(t), checkpointing("symlink "+secret+" @ + exit 1", box.Checkpoint{Save: save}))
	}
}

func TestALargeCheckpointIsReported(t *testing.T) {
	save := func(content []byte) { t.Errorf("saved %d bytes", len(content)) }
	task := checkpointing(fmt.Sprint("write @ ", box.MaxCheckpoint+1, " + exit 1"), box.Checkpoint{Save: save})
	if r := runOn(t, newPool(t, dve.Options{AllowNative: true}), nativeGuest(t), task); !strings.Contains(string(r.Stderr), "at most 8 MiB") {
		t.Errorf("stderr %q", r.Stderr)
	}
}
