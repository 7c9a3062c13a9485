package wire

import (
	"encoding/binary"
	"math"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// Ticket is a box's fixed random number for one instance, below [Everyone].
// A carousel repeats its messages, so a box that drew a new number at each
// repetition would always join in the end.
type Ticket uint64

// Everyone is the bound that every ticket is below: probability 1.
const Everyone Ticket = 1 << 63

// TicketOf hashes an instance and a box.
func TicketOf(instance uuid.UUID, id box.ID) Ticket {
	h := mix(binary.BigEndian.Uint64(instance[:8]) ^ binary.BigEndian.Uint64(id[:8]))
	h = mix(h ^ binary.BigEndian.Uint64(instance[8:]) ^ binary.BigEndian.Uint64(id[8:]))
	return Ticket(h >> 1)
}

// mix is the SplitMix64 finaliser.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Rank orders the boxes that could join an instance: the weakest first, and
// equally strong ones by ticket. As a bound, the zero Rank admits no box.
type Rank struct {
	Strength uint32 `json:"s,omitempty"`
	Ticket   Ticket `json:"t,omitempty"`
}

// AnyRank is the bound that admits every box.
var AnyRank = Rank{math.MaxUint32, Everyone}

// Below reports whether r comes before bound.
func (r Rank) Below(bound Rank) bool {
	return r.Strength < bound.Strength || r.Strength == bound.Strength && r.Ticket < bound.Ticket
}
