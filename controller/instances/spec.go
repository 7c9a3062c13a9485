package instances

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/wire"
)

// MaxSize is the most boxes that an instance may ask for.
const MaxSize = 1_000_000_000

// Spec is what an instance is to be. As controller.Spec it is a stable API.
type Spec struct {
	ID      uuid.UUID         `json:"instance"`
	Image   box.Image         `json:"image"`
	Size    int               `json:"requested"` // at 0 the image is on air, and no box is woken
	Require box.Requirements  `json:"require,omitempty"`
	Scale   box.Scale         `json:"scale,omitempty"`  // when set, the weakest suitable boxes are woken first
	Expires time.Time         `json:"expires,omitzero"` // zero is never
	Labels  map[string]string `json:"labels,omitempty"` // the caller's own; stored, and never broadcast
}

// Instance is how an instance stands. As controller.Instance it is a stable API.
type Instance struct {
	Spec
	Created   time.Time `json:"created"`
	Busy      int       `json:"size"`      // boxes whose own heartbeat says so
	Loading   int       `json:"loading"`   // woken, and waiting for the image
	Leaving   int       `json:"leaving"`   // reset, and not yet heard to be idle
	Suitable  int       `json:"suitable"`  // boxes of the audience that could serve, taken or not
	Available int       `json:"available"` // those of them that are idle
	Released  bool      `json:"released"`
	Stale     bool      `json:"stale"`           // the station is behind, so these counts are out of date
	Error     string    `json:"error,omitempty"` // why it has failed and wakes no box, and what to do
}

// Full reports whether exactly as many boxes are busy as were asked for, as far as is known.
func (i Instance) Full() bool {
	return i.Busy == i.Size && i.Loading == 0 && i.Leaving == 0 && !i.Stale
}

// State is what is committed with each control file. With the images, it is all that a
// controller needs after a restart.
type State struct {
	Serial    uint64   `json:"serial"`
	Instances []Record `json:"instances"`
	Versions  []byte   `json:"versions,omitempty"` // of the carousel's modules

	Channels map[string][]byte `json:"channels,omitempty"` // likewise, for each further channel by its name
	Cells    []centre.Record   `json:"cells,omitempty"`
}

// Record is a stored instance.
type Record struct {
	Spec
	Created    time.Time `json:"created"`
	Generation uint32    `json:"generation"`
	Cache      int       `json:"cache,omitempty"` // the [box.ImageCache] that its pieces need
}

// Digests lists the blobs of the instances' images.
func (s State) Digests() (all []box.Digest) {
	for _, record := range s.Instances {
		all = append(all, record.Image.Digests()...)
	}
	return all
}

// Validate refuses what boxes could not read, since that would cost every instance its control file.
func Validate(s Spec) error {
	const maxPlatforms = 16
	if s.ID == uuid.Nil {
		return invalid("it needs an id")
	}
	if n := len(s.Image.Programs); n == 0 || n > maxPlatforms {
		return invalid("its image has %d programs, want 1 to %d", n, maxPlatforms)
	}
	for name, unit := range s.Scale {
		if unit <= 0 {
			return invalid("the unit of %q must be above 0", name)
		}
	}
	order := Record{Spec: s, Cache: len(s.Image.Pieces)}.Order() // any need takes one requirement
	if err := order.Check(); err != nil {
		return invalid("%w", err)
	}
	return validateSize(s.Size)
}

func validateSize(size int) error {
	if size < 0 || size > MaxSize {
		return invalid("its size is %d, want 0 to %d", size, MaxSize)
	}
	return nil
}

// Order returns the instance's order, without its generation and bounds.
func (r Record) Order() wire.Order {
	order := wire.Order{Instance: r.ID, Image: r.Image, Require: r.Require, Scale: r.Scale}
	if r.Cache > 0 {
		order.Require = append(slices.Clip(r.Require), box.Condition{Name: box.ImageCache, Operator: box.AtLeast, Number: float64(r.Cache)})
	}
	return order
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", box.ErrInvalidInstance, fmt.Errorf(format, args...))
}
