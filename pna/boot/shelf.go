package boot

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/jsonfile"
)

const (
	shelfFile   = "agents.json"
	shelfFormat = 1
	agentPrefix = "agent-"
)

// shelf keeps two agents on disk: the one to run, and one to fall back on.
type shelf struct {
	dir string

	Station  ed25519.PublicKey `json:"station"`
	Serial   uint64            `json:"serial"` // of the control file that named Current; no older one may replace it
	Current  box.Digest        `json:"current,omitzero"`
	Previous box.Digest        `json:"previous,omitzero"`
	Rejected box.Digest        `json:"rejected,omitzero"` // it kept crashing
}

func openShelf(dir string, station ed25519.PublicKey) (*shelf, error) {
	s, err := jsonfile.Load[shelf](filepath.Join(dir, shelfFile), shelfFormat)
	if !station.Equal(s.Station) {
		s = shelf{Station: station}
	}
	if s.dir = dir; err != nil {
		return nil, err
	}
	return &s, s.tidy()
}

func (s *shelf) path(agent box.Digest) string {
	return filepath.Join(s.dir, agentPrefix+agent.String())
}

// lacks reports whether the agent on air is worth fetching.
func (s *shelf) lacks(agent box.Digest) bool {
	return !agent.IsZero() && agent != s.Current && agent != s.Rejected
}

func (s *shelf) install(agent box.Blob, serial uint64) error {
	if err := atomicwriter.WriteFile(s.path(agent.Digest), agent.Bytes, 0o700); err != nil {
		return err
	}
	if !s.Current.IsZero() {
		s.Previous = s.Current
	}
	s.Current, s.Serial = agent.Digest, serial
	return s.save()
}

// intact reports whether the current agent is on disk as it was verified.
func (s *shelf) intact() bool {
	file, err := os.Open(s.path(s.Current))
	if err != nil {
		return false
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return err == nil && box.Digest(digest.Sum(nil)) == s.Current
}

// fallBack makes the previous agent the current one, if there is one.
func (s *shelf) fallBack() error {
	s.Current, s.Previous = s.Previous, box.Digest{}
	return s.save()
}

func (s *shelf) save() error {
	if err := jsonfile.Save(filepath.Join(s.dir, shelfFile), shelfFormat, s); err != nil {
		return err
	}
	return s.tidy()
}

// tidy removes all other agents, also one whose writing a power cut has left unfinished.
func (s *shelf) tidy() error {
	files, err := os.ReadDir(s.dir)
	for _, file := range files {
		path := filepath.Join(s.dir, file.Name())
		if strings.Contains(file.Name(), agentPrefix) && path != s.path(s.Current) && path != s.path(s.Previous) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
