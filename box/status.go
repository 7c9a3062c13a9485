package box

import "github.com/google/uuid"

// Status is what the census knows of one box.
type Status struct {
	ID         ID          `json:"id"`
	State      State       `json:"state"`
	Instance   uuid.UUID   `json:"instance,omitzero"` // zero unless it counts toward one
	Attributes *Attributes `json:"attributes"`        // nil for a box outside the audience
}

// Present reports whether the box is in the audience.
func (s Status) Present() bool { return s.Attributes != nil }

// Change is one step of the census. A box that reboots, or that joins its
// instance anew, is seen to leave first.
type Change struct {
	Before, After Status
}
