// Package jsonfile keeps small state in files that survive a power cut. Each has a
// second copy, for a disk that loses or damages one all the same.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/moby/sys/atomicwriter"

	"github.com/oddci/oddci/internal/stored"
)

const copySuffix = ".copy"

// ErrDamaged marks a file of which no copy can be read. [Save] replaces it.
var ErrDamaged = errors.New("damaged")

type envelope[T any] struct {
	Format int `json:"format"`
	State  T   `json:"state"`
}

// Load reads what [Save] wrote in this format or an earlier one. A missing file gives
// the zero value, and so does an error.
func Load[T any](path string, format int) (T, error) {
	state, err := load[T](path, format)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrDamaged) {
		if second, copyErr := load[T](path+copySuffix, format); !errors.Is(copyErr, fs.ErrNotExist) {
			return second, copyErr
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	return state, err
}

func load[T any](path string, format int) (none T, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, syscall.EIO) {
		return none, fmt.Errorf("%s is %w: %w", path, ErrDamaged, err)
	} else if err != nil {
		return none, fmt.Errorf("%w: let this user read it, or choose another --dir", err)
	}
	file, err := stored.Decode[envelope[T]](text, format)
	switch {
	case errors.Is(err, stored.ErrNewer):
		return none, fmt.Errorf("%s: %w", path, err)
	case err != nil:
		return none, fmt.Errorf("%s is %w: %w", path, ErrDamaged, err)
	case file.Format < 1:
		return none, fmt.Errorf("%s is %w: it names no format", path, ErrDamaged)
	}
	return file.State, nil
}

// Save replaces the file and then its copy, each in one step. It leaves one that is
// right as it is, so that it can be called often to repair them.
func Save[T any](path string, format int, state T) error {
	text, err := json.Marshal(envelope[T]{format, state})
	if err != nil {
		return err
	}
	text = append(text, '\n')
	for _, name := range []string{path, path + copySuffix} {
		if old, _ := os.ReadFile(name); bytes.Equal(old, text) {
			continue
		}
		if err := atomicwriter.WriteFile(name, text, 0o600); err != nil {
			return err
		}
	}
	return nil
}
