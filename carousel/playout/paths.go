package playout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/oddci/oddci/tsmux/tsio"
)

func (e *Engine) checkPaths(dir string, outputs []string) error {
	for _, output := range outputs {
		if isPath(output) && isInside(output, dir) {
			return fmt.Errorf("the output %s would become part of the carousel: write it outside %s", output, dir)
		}
		if err := checkDistinct(e.options.Events, output); err != nil {
			return err
		}
	}
	if state := e.options.StateDir; state != "" && isInside(filepath.Join(state, tablesFile), dir) {
		return fmt.Errorf("the state in %s would become part of the carousel: keep it outside %s", state, dir)
	}
	return nil
}

// checkAddresses refuses outputs that cannot be right, and opens none.
func checkAddresses(from string, to []string) error {
	for i, address := range to {
		switch {
		case slices.Contains(to[:i], address):
			return fmt.Errorf("the output %s is named twice", tsio.Redact(address))
		case address == from && tsio.IsNetwork(from):
			return fmt.Errorf("the output %s is also the input: send the result elsewhere", tsio.Redact(address))
		}
		if err := cmp.Or(tsio.Check(address), checkDistinct(from, address)); err != nil {
			return err
		}
	}
	return nil
}

// CheckOutput refuses an address that can never be written to.
func CheckOutput(address string) error {
	if modeOf(address).IsDir() {
		return fmt.Errorf("%s is a directory: name a file, or an address such as udp://239.1.1.1:1234", address)
	}
	if !tsio.IsNetwork(address) {
		_, err := os.Stat(filepath.Dir(address))
		return err
	}
	err := tsio.CheckOutput(address)
	if _, unresolved := errors.AsType[*net.DNSError](err); unresolved {
		return nil // it may resolve later
	}
	return err
}

func writesFiles(outputs []string) bool {
	return len(outputs) > 0 && !slices.ContainsFunc(outputs, func(address string) bool { return !modeOf(address).IsRegular() })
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
