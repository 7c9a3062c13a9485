package playout

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oddci/oddci/tsmux/tsio"
)

func (j Job) checkPaths() error {
	if isPath(j.Output) && isInside(j.Output, j.Dir) {
		return fmt.Errorf("the output %s would become part of the carousel: write it outside %s", j.Output, j.Dir)
	}
	if j.StateDir != "" && isInside(filepath.Join(j.StateDir, stateFile), j.Dir) {
		return fmt.Errorf("the state in %s would become part of the carousel: keep it outside %s", j.StateDir, j.Dir)
	}
	return checkDistinct(j.Events, j.Output)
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
	read, errRead := os.Stat(input)
	if input == tsio.Stdio {
		read, errRead = os.Stdin.Stat()
	}
	written, errWritten := os.Stat(output)
	if errRead == nil && errWritten == nil && isPath(output) && read.Mode().IsRegular() && os.SameFile(read, written) {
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
