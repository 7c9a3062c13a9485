package jobfile

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/oddci/oddci/backend"
)

// Check returns an [*Error] for the first file or plugin that the job needs and
// that is missing. It builds nothing.
func (f *File) Check() error {
	for i, source := range f.sources {
		if f.lacksInput(i) && f.HasTasks(i) && source.pre.line == 0 {
			return f.errorf(source.line, "block %q has nothing to work on: give it input, range, param or after", f.Spec.Blocks[i].Name)
		}
		for _, named := range slices.Concat(source.inputs, []scalar{source.data, source.pre, source.post}, source.localImages(), source.roots) {
			if err := f.checkPath(named); err != nil {
				return err
			}
		}
	}
	known := slices.Sorted(maps.Keys(backend.Registered()))
	for _, name := range slices.Sorted(maps.Keys(f.pluginLines)) {
		if !slices.Contains(known, name) {
			return f.errorf(f.pluginLines[name], "there is no plugin %.80q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// localImages leaves out the programs that are on the PATH, or may be in a root.
func (s sources) localImages() []scalar {
	return slices.DeleteFunc(slices.Clone(s.image), func(named scalar) bool {
		_, err := exec.LookPath(named.text)
		return len(s.roots) > 0 || err == nil && filepath.Base(named.text) == named.text
	})
}

func (f *File) checkPath(named scalar) error {
	if named.line == 0 {
		return nil
	}
	path := f.resolve(named)
	_, err := os.Stat(path)
	if at := strings.LastIndexByte(path, '@'); err != nil && at > 0 { // DIR@arm64
		if info, err := os.Stat(path[:at]); err == nil && info.IsDir() {
			return nil
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f.errorf(named.line, "%.200q does not exist: paths are relative to the job file", named.text)
	case err != nil:
		return f.errorf(named.line, "%.200q: %w", named.text, errors.Unwrap(err))
	}
	return nil
}

// resolve returns the path that a scalar stands for.
func (f *File) resolve(named scalar) string { return f.fromHere(f.spell(named)) }

func (f *File) fromHere(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}

// spell returns a path as the file system has it. Editors and file systems
// disagree on how to write an accent, so it looks for both ways.
func (f *File) spell(named scalar) (path string) {
	for _, spelling := range []string{named.text, norm.NFC.String(named.text), norm.NFD.String(named.text), named.text} {
		path = filepath.FromSlash(spelling)
		if _, err := os.Stat(f.fromHere(path)); err == nil {
			break
		}
	}
	return path
}
