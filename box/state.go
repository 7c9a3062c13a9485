package box

import (
	"fmt"
	"slices"
)

// State is what a box says of itself in a heartbeat.
type State uint8

// The states, with their values on the wire.
const (
	Idle    State = iota // in no instance
	Loading              // woken, and waiting for the instance's image
	Busy                 // holds the image and takes tasks
	Paused               // withheld by its owner, or out of service: in no instance, and joins none
)

var stateNames = []string{"idle", "loading", "busy", "paused"}

// Member reports whether a box in this state counts toward an instance's size.
func (s State) Member() bool { return s == Loading || s == Busy }

func (s State) String() string {
	if int(s) < len(stateNames) {
		return stateNames[s]
	}
	return fmt.Sprintf("state %d", uint8(s))
}

// MarshalText implements [encoding.TextMarshaler].
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *State) UnmarshalText(text []byte) error {
	i := slices.Index(stateNames, string(text))
	if i < 0 {
		return fmt.Errorf("%.80q is not a box state: want one of %v", text, stateNames)
	}
	*s = State(i)
	return nil
}
