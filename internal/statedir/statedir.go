// Package statedir gives a process a state directory to itself.
package statedir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const (
	lockFile   = "lock"
	scratchDir = "oddci-scratch"
)

// Dir is a claimed directory.
type Dir struct {
	Scratch string // empty at the start, also after a crash, and removed at the end
	lock    *flock.Flock
}

// Claim makes the directory if need be, and locks it until Close or the process's end.
func Claim(path string) (*Dir, error) {
	scratch, err := filepath.Abs(filepath.Join(path, scratchDir))
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("the state directory: %w", err)
	}
	d := &Dir{scratch, flock.New(filepath.Join(path, lockFile))}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("the state directory: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another process is using %s: stop it, or choose another --dir", path)
	}
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close gives the directory up.
func (d *Dir) Close() error { return errors.Join(os.RemoveAll(d.Scratch), d.lock.Unlock()) }
