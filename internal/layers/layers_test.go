// Package layers holds the test of which folder may import which.
package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

const module = "github.com/oddci/oddci/"

// A folder imports only folders of lower layers. Tests may import any.
var layerOf = map[string]int{
	"box": 0, "internal": 1, "tsmux": 2, "carousel": 3, "pna": 4, "controller": 5, "backend": 5,
	"provider": 6, "emulator": 6, "station": 7, "cmd": 8, "examples": 9,
}

// list returns a field of go list, Imports or Deps, for each package that matches.
func list(t *testing.T, field string, patterns ...string) map[string][]string {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-f", `{{.ImportPath}} {{join .` + field + ` " "}}`}, patterns...)...)
	cmd.Dir = "../.."
	packages := map[string][]string{}
	for line := range strings.Lines(string(testenv.Must(cmd.Output()))) {
		paths := strings.Fields(line)
		packages[paths[0]] = paths[1:]
	}
	if len(packages) == 0 {
		t.Fatalf("no package matches %v", patterns)
	}
	return packages
}

func folderOf(path string) (folder string, ours bool) {
	inside, ours := strings.CutPrefix(path, module)
	folder, _, _ = strings.Cut(inside, "/")
	return folder, ours
}

func TestNoImportPointsUpward(t *testing.T) {
	for path, imports := range list(t, "Imports", "./...") {
		from, _ := folderOf(path)
		if _, known := layerOf[from]; !known {
			t.Errorf("%s is in no layer: add its folder here and in docs/architecture.md", path)
		}
		for _, imported := range imports {
			if to, ours := folderOf(imported); ours && to != from && layerOf[to] >= layerOf[from] {
				t.Errorf("%s imports %s, which is in no lower layer", path, imported)
			}
		}
	}
}

func TestWhatIsNotLinked(t *testing.T) {
	oddci := []string{module + "box", module + "internal/wire"}
	for pattern, forbidden := range map[string][]string{
		"./tsmux/...":    oddci,
		"./carousel/...": oddci,
		"./cmd/pna": {
			module + "controller", module + "backend", module + "provider", module + "emulator", module + "station",
			"github.com/nats-io/nats-server", "github.com/spf13/viper", "github.com/asticode/go-astits", "github.com/datarhei/gosrt",
		},
	} {
		for path, linked := range list(t, "Deps", pattern) {
			for _, dependency := range linked {
				if slices.ContainsFunc(forbidden, func(root string) bool { return strings.HasPrefix(dependency+"/", root+"/") }) {
					t.Errorf("%s links %s", path, dependency)
				}
			}
		}
	}
}
