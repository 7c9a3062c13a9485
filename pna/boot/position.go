package boot

import (
	"crypto/ed25519"

	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/internal/jsonfile"
)

// The agent and its manager each keep the latest control file's position in the box's directory. One that has
// lost its own starts from the other's, so that an old broadcast is still refused.
const (
	AgentState   = "box.json"
	ManagerDir   = "boot"
	ManagerState = ManagerDir + "/agents.json"
)

// StoredPosition returns the position that one of those files has under a trusted key, if any.
func StoredPosition(path string, station ed25519.PublicKey) wire.Position {
	const format = 1
	stored, _ := jsonfile.Load[struct {
		Station ed25519.PublicKey `json:"station"`
		wire.Position
	}](path, format) // an error gives the zero value
	if !station.Equal(stored.Station) {
		return wire.Position{}
	}
	return stored.Position
}
