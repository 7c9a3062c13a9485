// Package boxdir holds a directory on a box, where it may be deleted at any time and
// the disk may be too full to claim it.
package boxdir

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oddci/oddci/internal/statedir"
)

// lockFile is the one that [statedir.Claim] locks.
const lockFile = "lock"

// Dir is a directory that a process wants to itself. It is not safe for concurrent use.
type Dir struct {
	Path string

	claim *statedir.Dir
	lock  fs.FileInfo
}

// Hold claims the directory, unless the claim that it has still stands.
func (d *Dir) Hold() error {
	lock := filepath.Join(d.Path, lockFile)
	if now, err := os.Stat(lock); d.claim != nil && err == nil && os.SameFile(now, d.lock) {
		return nil
	}
	claim, err := statedir.Claim(d.Path)
	if err != nil {
		return err
	}
	_ = d.Close() // its lock file is gone
	d.claim = claim
	d.lock, err = os.Stat(lock)
	return err
}

// Scratch names a directory for temporary files, once Hold has succeeded. It need not exist.
func (d *Dir) Scratch() string { return d.claim.Scratch }

// Close gives the directory up.
func (d *Dir) Close() error {
	if d.claim == nil {
		return nil
	}
	return d.claim.Close()
}
