package pna

import (
	"crypto/ed25519"
	"path/filepath"

	"github.com/oddci/oddci/internal/jsonfile"
)

const (
	keyFile     = "box.key"
	stateFile   = "box.json"
	stateFormat = 1
)

// state is what a box remembers across a reboot.
type state struct {
	Boot    uint32            `json:"boot"`
	Station ed25519.PublicKey `json:"station"`
	Serial  uint64            `json:"serial"` // the highest heard from that station
}

// bootState counts this boot.
func bootState(config Config) (state, error) {
	s, err := jsonfile.Load[state](filepath.Join(config.Dir, stateFile), stateFormat)
	if err != nil {
		return s, err
	}
	if s.Boot++; !config.Trust.Equal(s.Station) {
		s.Station, s.Serial = config.Trust, 0
	}
	return s, s.save(config.Dir)
}

func (s state) save(dir string) error {
	return jsonfile.Save(filepath.Join(dir, stateFile), stateFormat, s)
}
