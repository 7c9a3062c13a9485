package wire

import (
	"encoding/binary"

	"github.com/oddci/oddci/box"
)

// Save is a piece of a task's checkpoint. The box repeats it until [Saved] answers.
type Save struct {
	LeaseID
	Size     int    // of the whole checkpoint
	Checksum uint32 // of the whole checkpoint, by [OutputChecksum]
	Offset   int
	Data     []byte
}

// Append implements [TaskMessage].
func (m Save) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(appendAmounts(m.start(dst, kindSave), m.Size), m.Checksum)
	return appendBytes(appendAmounts(dst, m.Offset), m.Data)
}

// save reads the body of a [Save].
//
//	size* crc32:32 offset* <data>
func (d *decoder) save(id LeaseID) Save {
	m := Save{id, d.checkpointSize(), d.uint32(), d.checkpointSize(), d.piece()}
	if len(m.Data) == 0 || m.Offset+len(m.Data) > m.Size {
		d.fail()
	}
	return m
}

// Saved says how many bytes of a checkpoint the station has. All of them means that it is
// durable, or that it came too soon and was dropped.
type Saved struct {
	LeaseID
	Checksum uint32
	Have     int
}

// Append implements [TaskMessage].
func (m Saved) Append(dst []byte) []byte {
	return appendAmounts(binary.BigEndian.AppendUint32(m.start(dst, kindSaved), m.Checksum), m.Have)
}

func (d *decoder) checkpointSize() int { return int(d.atMost(box.MaxCheckpoint)) }

// fetchOffset reads a place in a task's input or, past its end, in the checkpoint.
func (d *decoder) fetchOffset() int { return int(d.atMost(box.MaxPayload + box.MaxCheckpoint)) }
