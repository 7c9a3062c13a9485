package boot

import (
	"errors"
	"os"
)

// This is what a box's manager and its agent agree on. A manager is never
// upgraded from the air, so every later agent must keep to it.
//
// The agent is given [ManagedFlag], and its standard input as the tuner. It starts paused,
// calls [Ready], and then obeys [PauseSignal], [ResumeSignal] and SIGTERM.

// ManagedFlag tells an agent that a manager has started it.
const ManagedFlag = "managed"

// Ready tells the manager, by a byte on file descriptor 3, that the agent handles signals.
func Ready() error {
	pipe := os.NewFile(3, "the manager's pipe")
	_, err := pipe.Write([]byte{1})
	return errors.Join(err, pipe.Close())
}
