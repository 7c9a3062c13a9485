package playout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/statedir"
)

const stateFile = "carousel.versions"

// versionStore keeps a carousel's versions in a directory that it has to itself.
type versionStore struct {
	dir  *statedir.Dir
	path string
	// Before going on air only the latest state is kept, since a file of events would cost a sync for each.
	onAir  bool
	latest []byte
}

// openVersionStore makes config resume from, and save to, a file in dir.
func openVersionStore(dir string, config *carousel.Config) (*versionStore, error) {
	claimed, err := statedir.Claim(dir)
	if err != nil {
		return nil, err
	}
	v := &versionStore{dir: claimed, path: filepath.Join(dir, stateFile)}
	v.latest, err = os.ReadFile(v.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, claimed.Close())
	}
	config.State, config.Save = v.latest, v.save
	return v, nil
}

func (v *versionStore) goOnAir() error {
	v.onAir = true
	return v.save(v.latest)
}

// save leaves either the old or the new state, whenever the power fails.
func (v *versionStore) save(state []byte) error {
	v.latest = state
	if !v.onAir {
		return nil
	}
	if err := atomicwriter.WriteFile(v.path, state, 0o600); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(v.path))
	if err != nil {
		return err
	}
	_ = dir.Sync() // Windows cannot sync a directory
	return dir.Close()
}
