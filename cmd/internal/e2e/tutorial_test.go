//go:build linux

package e2e

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/oddci/oddci/internal/testenv"
)

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// TestTutorials runs each tutorial's sh blocks in one shell, as its reader would at the top of a
// clone. Every command must succeed, and a text block must appear in the output of the sh block before it.
func TestTutorials(t *testing.T) {
	t.Parallel()
	pages := testenv.Must(filepath.Glob(filepath.Join(testenv.Root(), "docs", "first-*.md")))
	if len(pages) == 0 {
		t.Fatal("there are no tutorials")
	}
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			followTutorial(t, string(testenv.Must(os.ReadFile(page))))
		})
	}
}

func followTutorial(t *testing.T, page string) {
	testenv.Check(t, build())
	if strings.Contains(page, "blastp") {
		testenv.Program(t, "blastp")
	}
	if strings.Contains(page, "numpy") {
		needNumpy(t)
	}
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "ODDCI_") })
	env = append(env, "PATH="+programs+":"+os.Getenv("PATH"), "TMPDIR="+t.TempDir())
	var terminal transcript
	shell := testenv.Must(interp.New(interp.Dir(testenv.Clone(t)), interp.Env(expand.ListEnviron(env...)),
		interp.Params("-e", "-o", "pipefail"), interp.StdIO(nil, &terminal, &terminal)))
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()

	output, checked := "", 0
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; language {
		case "sh":
			script, err := syntax.NewParser().Parse(strings.NewReader(text), "")
			testenv.Check(t, err)
			before := len(terminal.String())
			err = shell.Run(ctx, script)
			output = terminal.String()[before:]
			if err != nil {
				t.Fatalf("%s%v:\n%s", text, err, output)
			}
		case "text":
			checked++
			if !appearsIn(output, text) {
				t.Errorf("the page shows\n%s\nand the commands print\n%s", text, output)
			}
		}
	}
	if checked == 0 {
		t.Error("the page shows no output")
	}
}

// appearsIn takes … for any text, also across lines, and ignores how wide a run of white space is.
func appearsIn(output, shown string) bool {
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	rest := oneLine(output)
	for part := range strings.SplitSeq(shown, "…") {
		var found bool
		_, rest, found = strings.Cut(rest, oneLine(part))
		if !found {
			return false
		}
	}
	return true
}

func TestShownOutputIsCompared(t *testing.T) {
	for shown, want := range map[string]bool{"3  tasks\n": true, "3 … done\n": true, "…\nall done\n": true, "4 tasks": false, "done … tasks": false} {
		if appearsIn("ran 3 tasks in 2 s\nall done\n", shown) != want {
			t.Errorf("%q: want %v", shown, want)
		}
	}
}
