// Package tempdir makes temporary directories that do not pile up when processes
// are killed. Each holds a marker file that its process keeps locked, and making
// one removes those beside it whose marker is no longer locked.
package tempdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	prefix     = "oddci-"
	markerName = "temporary.lock"
)

// Dir is a temporary directory that this process holds.
type Dir struct {
	Path   string // absolute
	marker *os.File
}

// Make creates oddci-KIND-NUMBER in parent, or with "" in the system's temporary directory.
func Make(parent, kind string) (*Dir, error) {
	if parent == "" {
		parent = os.TempDir()
	}
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	sweep(parent)
	d := &Dir{}
	if d.Path, err = os.MkdirTemp(parent, prefix+kind+"-"); err != nil {
		return nil, err
	}
	if err := d.mark(); err != nil {
		return nil, errors.Join(err, d.Remove())
	}
	return d, nil
}

// mark writes to the marker only once it is locked, so an empty one is never swept.
func (d *Dir) mark() (err error) {
	if d.marker, err = os.Create(markerOf(d.Path)); err != nil {
		return err
	}
	if err := lock(d.marker); err != nil {
		return err
	}
	_, err = d.marker.WriteString("1\n")
	return err
}

// markerOf keeps the name that the sandboxes of released agents use.
func markerOf(dir string) string {
	if strings.HasPrefix(filepath.Base(dir), prefix+"sandbox-") {
		return filepath.Join(dir, "lock")
	}
	return filepath.Join(dir, markerName)
}

// Remove deletes the directory and all in it.
func (d *Dir) Remove() error {
	d.marker.Close()
	return remove(d.Path)
}

// Keep makes it an ordinary directory, which is never swept.
func (d *Dir) Keep() error {
	// A sweep may have opened the marker already, and must find it empty.
	return errors.Join(d.marker.Truncate(0), d.marker.Close(), os.Remove(d.marker.Name()))
}

// Adopt is [Dir.Keep] for a directory that a killed process left. It leaves any other alone.
func Adopt(path string) {
	if marker := markerOf(path); abandoned(marker) {
		_ = os.Remove(marker) // what cannot be changed cannot be swept either
	}
}

func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		if info, err := entry.Info(); err == nil && ours(info) && abandoned(markerOf(path)) {
			_ = remove(path) // the next sweep tries again
		}
	}
}

func abandoned(marker string) bool {
	info, err := os.Lstat(marker)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0 && unlocked(marker)
}

// remove deletes the marker last, so that a removal that is cut short is swept later.
func remove(dir string) (err error) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); path != markerOf(dir) {
			err = errors.Join(err, RemoveTree(path))
		}
	}
	if err != nil {
		return err
	}
	return RemoveTree(dir)
}

// RemoveTree is [os.RemoveAll] that also removes directories that a task made unreadable.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
