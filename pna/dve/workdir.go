package dve

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const (
	workDirPrefix = "oddci-sandbox-"
	lockName      = "lock"
)

// workDir holds a pool's files. The pool keeps it locked, so that the next pool
// can tell what a killed process has left behind, and remove that.
type workDir struct {
	path string
	lock *os.File
}

func newWorkDir(parent string) (*workDir, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	sweep(parent)
	path, err := os.MkdirTemp(parent, workDirPrefix)
	if err != nil {
		return nil, err
	}
	d := &workDir{path: path}
	if err := errors.Join(d.claim(), os.Mkdir(d.store(), 0o700), os.Mkdir(d.empty(), 0o700)); err != nil {
		return nil, errors.Join(err, d.remove())
	}
	return d, nil
}

// claim writes to the lock file only once it is held: an empty one is about to be.
func (d *workDir) claim() (err error) {
	if d.lock, err = os.Create(filepath.Join(d.path, lockName)); err != nil {
		return err
	}
	if err := holdLock(d.lock); err != nil {
		return err
	}
	_, err = d.lock.WriteString("1\n")
	return err
}

func (d *workDir) store() string { return filepath.Join(d.path, "store") }

// empty stands for the common data of an image without any.
func (d *workDir) empty() string { return filepath.Join(d.path, "empty") }

func (d *workDir) remove() error {
	d.lock.Close()
	return removeTree(d.path)
}

func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), workDirPrefix) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		lock := filepath.Join(path, lockName)
		if info, err := os.Lstat(lock); err == nil && info.Mode().IsRegular() && info.Size() > 0 && isAbandoned(lock) {
			_ = removeTree(path) // it may be another user's
		}
	}
}
