package boot

import (
	"crypto/ed25519"

	"github.com/oddci/oddci/pna/internal/jsonfile"
)

// The agent and its manager each keep a serial in the box's directory. One that has
// lost its own starts from the other's, so that an old broadcast is still refused.
const (
	AgentState   = "box.json"
	ManagerDir   = "boot"
	ManagerState = ManagerDir + "/agents.json"
)

// StoredSerial returns the serial that one of those files has of a station, or 0.
func StoredSerial(path string, station ed25519.PublicKey) uint64 {
	const format = 1
	stored, _ := jsonfile.Load[struct {
		Station ed25519.PublicKey `json:"station"`
		Serial  uint64            `json:"serial"`
	}](path, format) // an error gives the zero value
	if !station.Equal(stored.Station) {
		return 0
	}
	return stored.Serial
}
