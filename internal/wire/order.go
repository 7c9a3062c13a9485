package wire

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// Order is an instance's record on air: its wakeup and its reset in one.
type Order struct {
	Instance   uuid.UUID
	Generation uint32        // rises whenever a bound changes
	Join       Rank          // the wakeup: idle boxes that rank below it join
	Keep       Ticket        // the reset: members whose ticket is not below it leave
	Lifetime   time.Duration // left when it was signed; 0 is unlimited
	Upcoming   bool          // it has no size yet, but its image is worth fetching
	Require    box.Requirements
	Scale      box.Scale
	Image      box.Image
}

// Suits reports whether a box could serve in the instance.
func (o *Order) Suits(a *box.Attributes) bool {
	_, runnable := o.Image.PlatformFor(a)
	return runnable && o.Require.MetBy(a)
}

// Wakes reports whether an idle box is to join.
func (o *Order) Wakes(id box.ID, a *box.Attributes) bool {
	if o.Join == (Rank{}) {
		return false
	}
	rank := Rank{o.Scale.Sum(a), TicketOf(o.Instance, id)}
	return rank.Below(o.Join) && rank.Ticket < o.Keep && o.Suits(a)
}

// Keeps reports whether a member is to stay.
func (o *Order) Keeps(id box.ID) bool { return TicketOf(o.Instance, id) < o.Keep }

// Check refuses an order that boxes could not read, or that would crowd the control file.
func (o *Order) Check() error {
	const maxSize = 2048
	record := o.append(nil)
	if len(record) > maxSize {
		return fmt.Errorf("its record on air takes %d bytes, and the limit is %d: shorten its requirements", len(record), maxSize)
	}
	if _, err := box.ParseRequirements(o.Require.String()); err != nil {
		return err
	}
	if _, err := parseOrder(record); err != nil {
		return fmt.Errorf("its scale may name up to %d attributes, each in up to %d letters and with a finite unit", MaxNumbers, MaxName)
	}
	return nil
}

func (o *Order) append(dst []byte) []byte {
	dst = append(dst, o.Instance[:]...)
	dst = binary.BigEndian.AppendUint32(dst, o.Generation)
	dst = binary.BigEndian.AppendUint32(dst, o.Join.Strength)
	dst = binary.BigEndian.AppendUint64(dst, uint64(o.Join.Ticket))
	dst = binary.BigEndian.AppendUint64(dst, uint64(o.Keep))
	dst = appendMillis(dst, o.Lifetime)
	dst = appendFlag(dst, o.Upcoming)
	dst = appendBytes(dst, o.Require.String())
	dst = appendNumbers(dst, o.Scale)
	dst = appendPrograms(dst, o.Image.Programs)
	dst = appendFlagPair(dst, !o.Image.Data.IsZero(), o.Image.NeedsRoot)
	if !o.Image.Data.IsZero() {
		dst = append(dst, o.Image.Data[:]...)
	}
	return dst
}

// parseOrder reads one instance's record.
//
//	instance:128 generation:32
//	join_strength:32 join_ticket:64 keep_ticket:64
//	lifetime_ms* upcoming:flag <requirements>
//	n×{<name> unit:float64}                   the scale
//	n×{<platform> program_sha256:256}
//	reserved:6 needs_root:1 has_data:1 [data_sha256:256]
func parseOrder(record []byte) (Order, error) {
	d := decoder{rest: record}
	o := Order{
		Instance:   uuid.UUID(d.fixed(len(uuid.UUID{}))),
		Generation: d.uint32(),
		Join:       Rank{d.uint32(), Ticket(d.uint64())},
		Keep:       Ticket(d.uint64()),
		Lifetime:   d.millis(),
		Upcoming:   d.flag(),
	}
	if err := o.Require.UnmarshalText(d.bytes()); err != nil {
		// A later station may know conditions that this box does not, and so cannot meet.
		o.Join, o.Upcoming = Rank{}, false
	}
	o.Scale = d.numbers()
	o.Image.Programs = d.programs()
	var hasData bool
	hasData, o.Image.NeedsRoot = d.flagPair()
	if hasData {
		o.Image.Data = box.Digest(d.fixed(len(box.Digest{})))
	}
	return o, d.err()
}

func appendPrograms(dst []byte, programs map[box.Platform]box.Digest) []byte {
	dst = append(dst, uint8(len(programs)))
	for _, platform := range slices.Sorted(maps.Keys(programs)) {
		digest := programs[platform]
		dst = append(appendBytes(dst, platform), digest[:]...)
	}
	return dst
}

func (d *decoder) programs() map[box.Platform]box.Digest {
	programs := map[box.Platform]box.Digest{}
	for range d.uint8() {
		platform := box.Platform(d.bytes())
		programs[platform] = box.Digest(d.fixed(len(box.Digest{})))
	}
	return programs
}

// appendMillis rounds up, so that a short duration never reads as none.
func appendMillis(dst []byte, t time.Duration) []byte {
	return binary.AppendUvarint(dst, uint64((t+time.Millisecond-1)/time.Millisecond))
}

func (d *decoder) millis() time.Duration {
	const century = 100 * 365 * 24 * time.Hour / time.Millisecond
	return time.Duration(min(d.uvarint(), uint64(century))) * time.Millisecond
}

func appendFlag(dst []byte, set bool) []byte {
	if set {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// flag reads the lowest bit of a byte, which leaves the others to later versions.
func (d *decoder) flag() bool { return d.uint8()&1 == 1 }
