package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

func TestConfigValuesStayAsTyped(t *testing.T) {
	for _, c := range []struct{ file, text, flag, want string }{
		{"c.yaml", "size: 0100", "size", "100"},
		{"c.yaml", "Size: 1_000\ndir:", "size", "1000"},
		{"c.yaml", "dir: 1.10", "dir", "1.10"},
		{"c.yaml", "dir: 2024-01-02", "dir", "2024-01-02"},
		{"c.yml", "dir: True", "dir", "True"},
		{"c.yaml", "record-start: >\nsize: 1", "record-start", ">"},
		{"c.yaml", "input: [007, a b]", "input", "[007,a b]"},
		{"c.yaml", "record-start: #", "", "put it in quotes"},
		{"c.yaml", "task-memory: 512", "", "has no unit"},
		{"c.yaml", "size: 1\nSIZE: 2", "", "set twice"},
		{"c.json", `{"seed": 9007199254740993}`, "seed", "9007199254740993"},
		{"c.json", `{"input": [1.10, "b"], "json": true}`, "input", "[1.10,b]"},
		{"c.toml", "size = 1e3", "size", "1000"},
	} {
		path := filepath.Join(t.TempDir(), c.file)
		testenv.Check(t, os.WriteFile(path, []byte(c.text), 0o600))
		cmd, _, _ := newRoot().Find([]string{"run"})
		testenv.Check(t, cmd.ParseFlags([]string{"--config", path}))
		switch err := applySettings(cmd); {
		case c.flag == "" && err != nil && strings.Contains(err.Error(), c.want):
		case c.flag == "" || err != nil:
			t.Errorf("%q gives %v, want %s", c.text, err, c.want)
		case cmd.Flag(c.flag).Value.String() != c.want:
			t.Errorf("%q gives %s, want %s", c.text, cmd.Flag(c.flag).Value, c.want)
		}
	}
}
