package boot

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/moby/sys/atomicwriter"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/internal/boxdir"
	"github.com/oddci/oddci/pna/internal/hostfault"
	"github.com/oddci/oddci/pna/internal/jsonfile"
)

const (
	storeFormat = 1
	agentPrefix = "agent-"
)

// agentStore keeps two agents on disk: the one to run, and one to fall back on.
type agentStore struct {
	dir *boxdir.Dir // the box's own is its parent

	Station       ed25519.PublicKey `json:"station"`
	wire.Position                   // of the control file that named Current or brought a new certificate; no earlier one counts
	Current       box.Digest        `json:"current,omitzero"`
	Previous      box.Digest        `json:"previous,omitzero"`
	Rejected      box.Digest        `json:"rejected,omitzero"` // it kept crashing
}

// openAgentStore reads the list of agents, and starts an empty one if it is damaged.
// On a disk that is full or read-only it opens all the same, so that a kept agent runs.
func openAgentStore(config Config) (*agentStore, error) {
	path, err := filepath.Abs(filepath.Join(config.Dir, ManagerDir))
	if err != nil {
		return nil, err
	}
	dir := &boxdir.Dir{Path: path}
	if err := dir.Hold(); err != nil && !hostfault.Is(err) {
		return nil, err
	}
	s, err := jsonfile.Load[agentStore](filepath.Join(config.Dir, ManagerState), storeFormat)
	if errors.Is(err, jsonfile.ErrDamaged) {
		config.Log.Warn().Err(err).Msg("agent: the list of kept ones is lost, so the one on air is fetched again")
	} else if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	if !config.Trust.Equal(s.Station) {
		s = agentStore{Station: config.Trust, Position: StoredPosition(filepath.Join(config.Dir, AgentState), config.Trust)}
	}
	s.dir = dir
	if err := s.save(); err != nil && !hostfault.Is(err) {
		return nil, errors.Join(err, dir.Close())
	}
	return &s, nil
}

func (s *agentStore) path(agent box.Digest) string {
	return filepath.Join(s.dir.Path, agentPrefix+agent.String())
}

// lacks reports whether the agent on air is worth fetching.
func (s *agentStore) lacks(agent box.Digest) bool {
	return !agent.IsZero() && agent != s.Current && agent != s.Rejected
}

// install makes an agent the current one. The next save stores that.
func (s *agentStore) install(agent box.Blob, named wire.Position) error {
	if err := s.dir.Hold(); err != nil {
		return err
	}
	if err := atomicwriter.WriteFile(s.path(agent.Digest), agent.Bytes, 0o700); err != nil {
		return err
	}
	if !s.Current.IsZero() {
		s.Previous = s.Current
	}
	s.Current, s.Position = agent.Digest, named
	return nil
}

// intact reports whether the current agent is on disk as it was verified. It returns an
// error if the box is short of what it takes to find out.
func (s *agentStore) intact() (bool, error) {
	file, err := os.Open(s.path(s.Current))
	if hostfault.Is(err) && !errors.Is(err, syscall.EIO) {
		return false, err
	} else if err != nil {
		return false, nil
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return err == nil && box.Digest(digest.Sum(nil)) == s.Current, nil
}

// fallBack makes the previous agent the current one, if there is one.
func (s *agentStore) fallBack() { s.Current, s.Previous = s.Previous, box.Digest{} }

// save writes only what differs from the disk, also after the directory was deleted.
func (s *agentStore) save() error {
	if err := s.dir.Hold(); err != nil {
		return err
	}
	if err := jsonfile.Save(filepath.Join(filepath.Dir(s.dir.Path), ManagerState), storeFormat, s); err != nil {
		return err
	}
	return s.removeOthers()
}

// removeOthers removes all other agents, also one whose writing a power cut has left unfinished.
func (s *agentStore) removeOthers() error {
	files, err := os.ReadDir(s.dir.Path)
	for _, file := range files {
		path := filepath.Join(s.dir.Path, file.Name())
		if strings.Contains(file.Name(), agentPrefix) && path != s.path(s.Current) && path != s.path(s.Previous) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
