package sched_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/oddci/oddci/internal/testenv"
)

var rewrite = flag.Bool("rewrite", false, "replace the output in testdata with what the scheduler does now")

// TestTranscripts plays each section of the files in testdata to a new scheduler. A line that
// starts with ">" is one of the commands in commands_test.go, and "#" starts a comment. The
// other lines are what the scheduler asks for in answer, until it has nothing more to ask:
//
//	send   a message to a box
//	store  a write to the journal, shown when it is durable
//	pool   a call to the pool
//	run    a long operation
//	file   an operation on a temporary file, shown after "trace"
//
// Boxes are letters, and instances are numbered as they appear. After go test -rewrite, read
// the difference: it has to be right, and not merely recorded.
func TestTranscripts(t *testing.T) {
	paths := testenv.Must(filepath.Glob("testdata/*.txtar"))
	if len(paths) == 0 {
		t.Fatal("testdata has no transcript")
	}
	for _, path := range paths {
		archive := testenv.Must(txtar.ParseFile(path))
		for i, section := range archive.Files {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar")+"/"+section.Name, func(t *testing.T) {
				got := play(t, string(section.Data))
				archive.Files[i].Data = []byte(got)
				if diff := cmp.Diff(string(section.Data), got); diff != "" && !*rewrite {
					t.Errorf("-want +got:\n%s", diff)
				}
			})
		}
		if *rewrite {
			testenv.Check(t, os.WriteFile(path, txtar.Format(archive), 0o644))
		}
	}
}

func play(t *testing.T, transcript string) string {
	d := newDriver(t)
	for line := range strings.Lines(transcript) {
		command, isCommand := strings.CutPrefix(line, ">")
		if isCommand || line == "\n" || strings.HasPrefix(line, "#") {
			d.output.WriteString(line)
		}
		if isCommand {
			d.execute(strings.Fields(command))
			d.runUntilIdle()
		}
	}
	d.stop()
	return d.output.String()
}
