package wire

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// The sizes that both ends of the task path keep to.
const (
	MaxInline = 4 << 10   // an input up to this size travels in its lease
	MaxPiece  = 512 << 10 // of an input or a result, well under NATS's 1 MiB
	MaxStderr = 8 << 10   // of a failed run
	MaxLog    = 2 << 10   // the stderr of a run that succeeded
	maxFault  = 64
	maxHealth = 512
)

// RenewEvery is how often a box sends [Hold] for a lease that it has not finished.
const RenewEvery = 30 * time.Second

// LeaseID names one lease of one task to one box.
type LeaseID uint64

// TaskMessage is a message on a box's [Leases] or [Results] subject.
type TaskMessage interface {
	// About returns the lease that the message is about.
	About() LeaseID
	// Append appends the message's bytes to dst.
	Append(dst []byte) []byte
}

// About implements [TaskMessage] for the messages, which all embed their lease.
func (id LeaseID) About() LeaseID { return id }

const (
	kindLease byte = 1 + iota
	kindPiece
	kindReceipt
	kindClose
	kindHold
	kindDecline
	kindFetch
	kindResult
	kindHealth
	kindSave
	kindSaved
)

func (id LeaseID) start(dst []byte, kind byte) []byte {
	return binary.BigEndian.AppendUint64(append(dst, kind), uint64(id))
}

// ParseTaskMessage reads any message of the task path. Its byte fields alias data.
//
//	kind:8 lease:64, and then by kind
//	1 Lease     see decoder.lease
//	2 Piece     offset* <data>
//	3 Receipt   have*
//	4 Close, 5 Hold, 6 Decline
//	7 Fetch     offset* length*
//	8 Result    see decoder.result
//	9 Health    instance:128 <fault>
//	10 Save     see decoder.save
//	11 Saved    crc32:32 have*
func ParseTaskMessage(data []byte) (TaskMessage, error) {
	d := &decoder{rest: data}
	kind, id := d.uint8(), LeaseID(d.uint64())
	var message TaskMessage
	switch kind {
	case kindLease:
		message = d.lease(id)
	case kindPiece:
		message = Piece{id, d.fetchOffset(), d.piece()}
	case kindReceipt:
		message = Receipt{id, d.payloadSize()}
	case kindClose:
		message = Close{id}
	case kindHold:
		message = Hold{id}
	case kindDecline:
		message = Decline{id}
	case kindFetch:
		message = Fetch{id, d.fetchOffset(), int(d.atMost(MaxPiece))}
	case kindResult:
		message = d.result(id)
	case kindHealth:
		message = Health{uuid.UUID(d.fixed(len(uuid.Nil))), string(d.bytesAtMost(maxHealth))}
	case kindSave:
		message = d.save(id)
	case kindSaved:
		message = Saved{id, d.uint32(), d.checkpointSize()}
	default:
		d.fail()
	}
	if err := d.err(); err != nil {
		return nil, err
	}
	return message, nil
}

func appendAmounts[T ~int | ~int64](dst []byte, numbers ...T) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, uint64(max(n, 0)))
	}
	return dst
}

func (d *decoder) atMost(limit int64) int64 {
	n := d.uvarint()
	if n > uint64(limit) {
		d.fail()
		return 0
	}
	return int64(n)
}

func (d *decoder) bytesAtMost(limit int) []byte {
	field := d.bytes()
	if len(field) > limit {
		d.fail()
		return nil
	}
	return field
}

func (d *decoder) amount() int64          { return d.atMost(math.MaxInt64) }
func (d *decoder) elapsed() time.Duration { return time.Duration(d.amount()) }
func (d *decoder) payloadSize() int       { return int(d.atMost(box.MaxPayload)) }
func (d *decoder) piece() []byte          { return d.bytesAtMost(MaxPiece) }
