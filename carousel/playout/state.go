package playout

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/moby/sys/atomicwriter"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/statedir"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	tablesFile = "tables.versions"
	// firstCarouselFile is that of the carousel with id 1, and the start of any that has no file of its own.
	firstCarouselFile = "carousel.versions"
)

// stateStore keeps version numbers, in a directory that it has to itself or only in memory.
// Those of a carousel are kept by its id, by which receivers cache its modules.
type stateStore struct {
	path   string
	dir    *statedir.Dir // nil in memory
	tables *tsmux.TableVersions

	mutex sync.Mutex
	saved map[string][]byte // by file
}

// DefaultStateDir returns where the versions of a live output are kept if the user names no place.
// Receivers know the stream and not the command, so it depends on the address alone.
func DefaultStateDir(address string) string {
	base := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); !filepath.IsAbs(base) && err == nil {
		base = filepath.Join(home, ".local", "state")
	} else if !filepath.IsAbs(base) {
		base = filepath.Join(os.TempDir(), fmt.Sprint("oddci-state-", os.Getuid()))
	}
	if tsio.IsNetwork(address) {
		_, address, _ = strings.Cut(address, "://")
		address, _, _ = strings.Cut(strings.ToLower(address[strings.LastIndex(strings.Split(address, "?")[0], "@")+1:]), "?")
	} else if absolute, err := filepath.Abs(address); err == nil && address != tsio.Stdio {
		address = absolute
	}
	return filepath.Join(base, "oddci", "playout", fmt.Sprintf("%.8x", sha256.Sum256([]byte(address))))
}

func newMemoryState() *stateStore {
	return &stateStore{tables: new(tsmux.TableVersions), saved: map[string][]byte{}}
}

func openState(path string) (*stateStore, error) {
	s := newMemoryState()
	if path == "" {
		return s, nil
	}
	dir, err := statedir.Claim(path)
	if err != nil {
		return nil, err
	}
	s.path, s.dir = path, dir
	saved, err := s.read(tablesFile)
	if err == nil {
		s.tables, err = tsmux.RestoreTableVersions(saved)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", filepath.Join(path, tablesFile), err), dir.Close())
	}
	return s, nil
}

// openDefaultState never fails, since the user has not asked for the directory. Streams that
// run at once to one address, as to standard output, take numbered ones.
func openDefaultState(path string, log zerolog.Logger) *stateStore {
	const most = 16
	s, first := openState(path)
	for n := 2; s == nil && n <= most && isDirectory(path); n++ {
		s, _ = openState(fmt.Sprint(path, "-", n))
	}
	if s == nil {
		log.Warn().Msgf("versions are not kept, so receivers may keep old files after a restart: %v: name a directory with --dir", first)
		return newMemoryState()
	}
	log.Debug().Msgf("versions are kept in %s", s.path)
	return s
}

func isDirectory(path string) bool { return modeOf(path).IsDir() }

func (s *stateStore) close() error {
	if s.dir == nil {
		return nil
	}
	return s.dir.Close()
}

// newSender builds a carousel that continues the versions of its id. What prepare
// changes is saved once, since a file of events would cost a sync for each.
func (s *stateStore) newSender(config carousel.Config, files []carousel.File, prepare func(*carousel.Sender) error) (*carousel.Sender, error) {
	file := firstCarouselFile
	if config.CarouselID != 1 {
		file = fmt.Sprintf("carousel-%d.versions", config.CarouselID)
	}
	var err error
	config.State, err = s.read(file)
	if err == nil && config.State == nil && s.dir != nil {
		config.State, err = s.read(firstCarouselFile)
	}
	if err != nil {
		return nil, err
	}
	prepared := false
	config.Save = func(state []byte) error {
		if !prepared {
			return nil
		}
		return s.save(file, state)
	}
	sender, err := carousel.NewSender(config, files)
	if err == nil {
		err = prepare(sender)
	}
	if err != nil {
		return nil, err
	}
	prepared = true
	return sender, s.save(file, sender.State())
}

func (s *stateStore) saveTables() error {
	if err := s.save(tablesFile, s.tables.State()); err != nil {
		return fmt.Errorf("saving the tables' versions: %w", err)
	}
	return nil
}

func (s *stateStore) read(file string) ([]byte, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if state, known := s.saved[file]; known || s.dir == nil {
		return state, nil
	}
	state, err := os.ReadFile(filepath.Join(s.path, file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		s.saved[file] = state
	}
	return state, err
}

func (s *stateStore) save(file string, state []byte) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.dir != nil && !bytes.Equal(state, s.saved[file]) {
		if err := WriteDurably(filepath.Join(s.path, file), state); err != nil {
			return err
		}
	}
	s.saved[file] = state
	return nil
}

// WriteDurably leaves either the old or the new content, whenever the power fails.
func WriteDurably(path string, content []byte) error {
	if err := atomicwriter.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	_ = dir.Sync() // Windows cannot sync a directory
	return dir.Close()
}
