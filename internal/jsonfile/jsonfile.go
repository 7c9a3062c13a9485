// Package jsonfile keeps small state in files that survive a power cut.
package jsonfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/moby/sys/atomicwriter"
)

type envelope[T any] struct {
	Format int `json:"format"`
	State  T   `json:"state"`
}

// Load reads what [Save] wrote in this format or an earlier one. A missing file gives the zero value.
func Load[T any](path string, format int) (T, error) {
	var stored envelope[T]
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return stored.State, nil
	}
	if err != nil {
		return stored.State, err
	}
	if err = json.Unmarshal(text, &stored); stored.Format > format {
		return stored.State, fmt.Errorf("%s has format %d, and this version reads up to %d: upgrade it", path, stored.Format, format)
	} else if err != nil {
		return stored.State, fmt.Errorf("%s is damaged: %w: restore it, or empty its directory", path, err)
	}
	return stored.State, nil
}

// Save replaces the file in one step.
func Save[T any](path string, format int, state T) error {
	text, err := json.Marshal(envelope[T]{format, state})
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, append(text, '\n'), 0o600)
}
