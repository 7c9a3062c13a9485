package playout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux/tsio"
)

const stateFile = "carousel.versions"

func (j Job) checkPaths() error {
	if isPath(j.Output) && isInside(j.Output, j.Dir) {
		return fmt.Errorf("the output %s would become part of the carousel: write it outside %s", j.Output, j.Dir)
	}
	if j.StateDir != "" && isInside(filepath.Join(j.StateDir, stateFile), j.Dir) {
		return fmt.Errorf("the state in %s would become part of the carousel: keep it outside %s", j.StateDir, j.Dir)
	}
	return nil
}

func isPath(address string) bool { return address != tsio.Stdio && !tsio.IsNetwork(address) }

// isInside reports whether path, which need not exist, is dir or below it.
func isInside(path, dir string) bool {
	path, err := filepath.Abs(path)
	for ; err == nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		if sameFile(path, dir) {
			return true
		}
	}
	return false
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func checkDistinct(input, output string) error {
	if isPath(input) && isPath(output) && sameFile(input, output) {
		return fmt.Errorf("writing to %s would destroy the input: name another output", output)
	}
	return nil
}

// modeOf returns the type of file at an address. One that does not exist yet is regular.
func modeOf(address string) fs.FileMode {
	if !isPath(address) {
		return fs.ModeIrregular
	}
	info, err := os.Stat(address)
	if err != nil {
		return 0
	}
	return info.Mode().Type()
}

// keepVersionsIn makes config resume from, and save to, a file in dir.
func keepVersionsIn(dir string, config *carousel.Config) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	path := filepath.Join(dir, stateFile)
	state, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	config.State, config.Save = state, func(state []byte) error { return replaceDurably(path, state) }
	return nil
}

// replaceDurably leaves either the old or the new content, whenever the power fails.
func replaceDurably(path string, content []byte) error {
	draft, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	_ = dir.Sync() // Windows cannot sync a directory
	return dir.Close()
}
