package dve

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/oddci/oddci/internal/tempdir"
)

// workDir holds a pool's files.
type workDir struct{ *tempdir.Dir }

func newWorkDir(parent string) (*workDir, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	dir, err := tempdir.Make(parent, "sandbox")
	if err != nil {
		return nil, err
	}
	d := &workDir{dir}
	if err := os.Mkdir(d.store(), 0o700); err != nil {
		return nil, errors.Join(err, d.Remove())
	}
	return d, nil
}

func (d *workDir) store() string { return filepath.Join(d.Path, "store") }
