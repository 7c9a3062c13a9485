package wire

import (
	"encoding/binary"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// Lease gives a box a task. The station repeats it until the box says anything
// about it; a box that holds it already answers with what it said last, or [Hold].
type Lease struct {
	LeaseID
	Instance  uuid.UUID
	Priority  float64 // of the leases queued on a box, the highest runs first
	Limits    box.Limits
	Args      []string
	InputSize int
	Input     []byte // all of it up to MaxInline, and none beyond: the box sends [Fetch]
	Seed      box.Seed
	Env       []string // NAME=VALUE

	// A checkpoint to go on from is fetched as if it followed the input.
	CheckpointSize     int
	CheckpointChecksum uint32
}

// Append implements [TaskMessage].
func (m Lease) Append(dst []byte) []byte {
	dst = appendFloat(append(m.start(dst, kindLease), m.Instance[:]...), m.Priority)
	dst = appendAmounts(dst, int64(m.Limits.Time), m.Limits.Memory, m.Limits.Output)
	dst = appendBytes(appendAmounts(appendStrings(dst, m.Args), m.InputSize), m.Input)
	dst = appendStrings(binary.BigEndian.AppendUint64(dst, uint64(m.Seed)), m.Env)
	return binary.BigEndian.AppendUint32(appendAmounts(dst, m.CheckpointSize), m.CheckpointChecksum)
}

func appendStrings(dst []byte, list []string) []byte {
	dst = appendAmounts(dst, len(list))
	for _, text := range list {
		dst = appendBytes(dst, text)
	}
	return dst
}

func (d *decoder) strings() (list []string) {
	for range d.atMost(int64(len(d.rest))) {
		list = append(list, string(d.bytes()))
	}
	return list
}

// lease reads the body of a [Lease].
//
//	instance:128 priority:float64
//	time_ns* memory* output*                  the limits
//	count* {<argument>}…
//	input_size* <input>
//	[seed:64 [count* {<NAME=VALUE>}… [checkpoint_size* crc32:32]]]
func (d *decoder) lease(id LeaseID) Lease {
	m := Lease{LeaseID: id, Instance: uuid.UUID(d.fixed(len(uuid.Nil))), Priority: d.float()}
	m.Limits = box.Limits{Time: d.elapsed(), Memory: d.amount(), Output: int64(d.payloadSize())}
	m.Args = d.strings()
	m.InputSize, m.Input = d.payloadSize(), d.bytesAtMost(MaxInline)
	if len(d.rest) > 0 {
		m.Seed = box.Seed(d.uint64())
	}
	if len(d.rest) > 0 {
		m.Env = d.strings()
	}
	if len(d.rest) > 0 {
		m.CheckpointSize, m.CheckpointChecksum = d.checkpointSize(), d.uint32()
	}
	if len(m.Input) > m.InputSize {
		d.fail()
	}
	return m
}

// Piece is part of a task's input or checkpoint, in answer to [Fetch]. An empty one says
// that the checkpoint is lost.
type Piece struct {
	LeaseID
	Offset int
	Data   []byte
}

// Append implements [TaskMessage].
func (m Piece) Append(dst []byte) []byte {
	return appendBytes(appendAmounts(m.start(dst, kindPiece), m.Offset), m.Data)
}

// Receipt says how many bytes of a result the station has, none of them durable.
type Receipt struct {
	LeaseID
	Have int
}

// Append implements [TaskMessage].
func (m Receipt) Append(dst []byte) []byte { return appendAmounts(m.start(dst, kindReceipt), m.Have) }

// Close ends a lease: its result is durable, or is no longer wanted.
type Close struct{ LeaseID }

// Append implements [TaskMessage].
func (m Close) Append(dst []byte) []byte { return m.start(dst, kindClose) }
