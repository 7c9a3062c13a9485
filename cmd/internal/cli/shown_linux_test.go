package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"oddci": func() {
		dve.Main()
		os.Exit(Main())
	}})
}

// selfContained are the commands that end by themselves, and need no station.
var selfContained = []string{
	"provision", "run", "plan", "record", "select", "job check", "emulate stb", "emulate dtn",
	"carousel build", "carousel ls", "carousel extract", "ts insert", "ts inspect", "ts tables", "completion",
}

var (
	needsOthers = regexp.MustCompile(`://|/dev/|\$|--(server|instance|token-file|config)\b|slowstart|collatz|blastp|simulate|reads\.fastq|bts\.ts|agents\b`)
	takesLong   = regexp.MustCompile(`--size (1e[5-9]|\d+M)|--(paper|sweep|for)\b`)
)

func (s shown) runsHere() bool {
	cmd, err := s.parse()
	if err != nil || needsOthers.MatchString(s.String()) || takesLong.MatchString(s.String()) {
		return false
	}
	name := strings.TrimPrefix(cmd.CommandPath(), "oddci ")
	return slices.ContainsFunc(selfContained, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// TestShownCommandsRun runs each page's commands in order, as its reader would at the top of a clone.
func TestShownCommandsRun(t *testing.T) {
	seen := map[string]bool{}
	for _, p := range readPages(t, "README.md", "docs/*.md") {
		if strings.HasPrefix(filepath.Base(p.name), "first-") {
			continue // package e2e runs the tutorials whole
		}
		commands := p.runnable()
		// A page that only repeats others has nothing to add.
		if !slices.ContainsFunc(commands, func(s shown) bool { return !seen[s.String()] }) {
			continue
		}
		for _, command := range commands {
			seen[command.String()] = true
		}
		t.Run(filepath.Base(p.name), func(t *testing.T) {
			t.Parallel()
			dir := readersDir(t)
			for _, command := range commands {
				command.run(t, dir)
			}
		})
	}
	if len(seen) < 15 {
		t.Errorf("only %d commands were run", len(seen))
	}
}

// runnable stops where a page points the commands at a station.
func (p page) runnable() (commands []shown) {
	for _, script := range p.shells {
		if strings.Contains(script, "ODDCI_SERVER") {
			break
		}
		found, _ := commandsIn(script) // TestShownCommandsParse reports what does not parse
		commands = append(commands, slices.DeleteFunc(found, func(s shown) bool { return !s.runsHere() })...)
	}
	return commands
}

func (s shown) run(t *testing.T, dir string) {
	t.Log(s)
	cmd := exec.CommandContext(t.Context(), s[0], s[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "TMPDIR="+t.TempDir())
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
}

// readersDir stands for a clone, with the files that the manual supposes its reader to have.
func readersDir(t *testing.T) string {
	dir := testenv.Clone(t)
	files, err := txtar.ParseFile("testdata/reader.txtar")
	testenv.Check(t, err)
	testenv.Check(t, txtar.Write(files, dir))
	shown(strings.Fields("oddci carousel build app -o capture.ts --pid 0x173 --cycles 2")).run(t, dir)
	return dir
}
