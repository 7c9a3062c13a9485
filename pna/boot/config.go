// Package boot is a box's application manager. It follows the AIT, takes the agent
// for its architecture from the carousel, verifies it against the signed control
// file, and runs it as a process through the Xlet life cycle.
package boot

import (
	"crypto/ed25519"
	"io"

	"github.com/rs/zerolog"
)

// Config is what a manager works with. Trust and Dir are required.
type Config struct {
	Trust ed25519.PublicKey
	Dir   string   // keeps agents between boots
	Args  []string // flags of pna for the agent, such as --trust and --dir, but no --tuner

	// Recording names the file that the stream is played from, if any. The agent is
	// then first given what went by before it started.
	Recording string
	// Once ends the manager when the agent ends, and does not start it again.
	Once bool
	// OnIdle, if set, is called when the manager has fetched or started an agent, and has freed its garbage.
	OnIdle func()

	Stdout, Stderr io.Writer // the agent's
	Log            zerolog.Logger
}
