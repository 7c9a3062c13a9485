package pna

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/boot"
	"github.com/oddci/oddci/pna/internal/boxdir"
	"github.com/oddci/oddci/pna/internal/hostfault"
	"github.com/oddci/oddci/pna/internal/jsonfile"
)

const (
	keyFile        = "box.key"
	damagedKeyFile = keyFile + ".damaged"
	piecesDir      = "pieces"
	stateFormat    = 1

	// A busy station's serial changes every few seconds, and storing each would wear the box's flash out.
	storeSerialEvery = time.Hour
)

// state is what a box remembers across a reboot.
type state struct {
	Boot          uint32            `json:"boot"`
	Station       ed25519.PublicKey `json:"station"`
	wire.Position                   // the latest heard under that key
}

// bootState counts this boot. The count is at least the Unix time, so that it also
// rises after one that was lost or could not be stored.
func bootState(config Config, now time.Time) (state, error) {
	s, err := jsonfile.Load[state](filepath.Join(config.Dir, boot.AgentState), stateFormat)
	if errors.Is(err, jsonfile.ErrDamaged) {
		config.Log.Warn().Err(err).Msg("the box's counters are lost, so it counts its boots from the clock")
	} else if err != nil {
		return s, err
	}
	s.Boot = max(s.Boot+1, uint32(min(max(now.Unix(), 0), math.MaxInt32)))
	if !config.Trust.Equal(s.Station) {
		s.Station, s.Position = config.Trust, wire.Position{}
	}
	s.Position = s.Later(boot.StoredPosition(filepath.Join(config.Dir, boot.ManagerState), config.Trust))
	return s, nil
}

// files are a box's key and state. Memory has the originals, so that they can be
// written again if they are deleted or damaged, or when a full disk has room.
type files struct {
	key ed25519.PrivateKey

	mu           sync.Mutex
	dir          boxdir.Dir
	state        state
	serialStored time.Time // zero until one has been heard since the boot
}

// openFiles stores nothing. It refuses a directory that is another process's, or not this user's.
func openFiles(config Config, now time.Time) (f *files, err error) {
	f = &files{dir: boxdir.Dir{Path: config.Dir}}
	if err := f.dir.Hold(); err != nil && !hostfault.Is(err) {
		return nil, err
	}
	if f.key, err = bootKey(config); err == nil {
		f.state, err = bootState(config, now)
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func bootKey(config Config) (ed25519.PrivateKey, error) {
	key, err := keys.ReadPrivate(filepath.Join(config.Dir, keyFile))
	switch {
	case err == nil:
		return key, nil
	case errors.Is(err, keys.ErrNotAKey):
		config.Log.Warn().Err(err).Msgf("this is a new box now, with a new id: to be the old one, restore %s and start again", keyFile)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: let this user read it, or delete it to make this a new box", err)
	}
	_, key, err = ed25519.GenerateKey(nil)
	return key, err
}

// due returns a position that was heard if it is time to store it, and otherwise the zero one.
// A new certificate does not wait: a power cut must not bring a revoked key back.
func (f *files) due(now time.Time, heard wire.Position) wire.Position {
	f.mu.Lock()
	defer f.mu.Unlock()
	mayWait := heard.Epoch == f.state.Epoch && now.Sub(f.serialStored) < storeSerialEvery
	if mayWait || !f.state.Before(heard) {
		return wire.Position{}
	}
	f.serialStored = now
	return heard
}

// store brings the disk up to date with a position that was heard, if any. It writes only what differs.
func (f *files) store(heard wire.Position) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state.Position = f.state.Later(heard)
	if err := f.dir.Hold(); err != nil {
		return err
	}
	return cmp.Or(f.storeKey(), jsonfile.Save(filepath.Join(f.dir.Path, boot.AgentState), stateFormat, f.state))
}

// storeKey leaves any good key alone, since the owner may have restored one for the next start.
func (f *files) storeKey() error {
	path := filepath.Join(f.dir.Path, keyFile)
	_, err := keys.ReadPrivate(path)
	if errors.Is(err, keys.ErrNotAKey) {
		if err := os.Rename(path, filepath.Join(f.dir.Path, damagedKeyFile)); err != nil {
			return err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return keys.WritePrivate(path, f.key)
}

// scratch returns where the cache belongs.
func (f *files) scratch() (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.dir.Hold(); err != nil {
		return "", err
	}
	return f.dir.Scratch(), nil
}

func (f *files) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.dir.Close()
}
