package wire

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// Hold says that the box has the lease and is not done with it.
type Hold struct{ LeaseID }

// Append implements [TaskMessage].
func (m Hold) Append(dst []byte) []byte { return m.start(dst, kindHold) }

// Decline gives a lease back: the box is not in its instance, or is full.
type Decline struct{ LeaseID }

// Append implements [TaskMessage].
func (m Decline) Append(dst []byte) []byte { return m.start(dst, kindDecline) }

// Health says why a box is out of service or, without a fault, that it no longer is.
// It is about no lease. A faulty box repeats it, at most once in [RenewEvery].
type Health struct {
	Instance uuid.UUID // set if all that the box lacks is room for this one's image
	Fault    string
}

// About implements [TaskMessage].
func (Health) About() LeaseID { return 0 }

// Append implements [TaskMessage]. It keeps the end of a long fault, which has the cause.
func (m Health) Append(dst []byte) []byte {
	return appendBytes(append(m.About().start(dst, kindHealth), m.Instance[:]...), m.Fault[max(len(m.Fault)-maxHealth, 0):])
}

// Fetch asks for a [Piece] of input, and so acknowledges all before it.
type Fetch struct {
	LeaseID
	Offset, Length int
}

// Append implements [TaskMessage].
func (m Fetch) Append(dst []byte) []byte {
	return appendAmounts(m.start(dst, kindFetch), m.Offset, m.Length)
}

// Result is how a run ended, with a piece of its output. The box repeats it
// until a [Receipt] asks for the next piece or [Close] ends the lease.
type Result struct {
	LeaseID
	Outcome  box.Outcome // a run that failed has no output
	Size     int         // of the whole output
	Checksum uint32      // of the whole output, so that pieces of two runs never mix
	Offset   int
	Data     []byte
	// FileBytes is how much of the output's end is the archive of its files, after stdout.
	FileBytes int
}

// OutputChecksum returns the [Result.Checksum] of an output.
func OutputChecksum(output []byte) uint32 { return crc32.ChecksumIEEE(output) }

// Append implements [TaskMessage]. It keeps the start and end of a long stderr.
func (m Result) Append(dst []byte) []byte {
	o := m.Outcome
	dst = binary.BigEndian.AppendUint32(m.start(dst, kindResult), uint32(o.ExitCode))
	dst = appendBytes(dst, o.Fault[:min(len(o.Fault), maxFault)])
	dst = appendBytes(dst, KeptStderr(o))
	dst = appendFloat(appendAmounts(dst, int64(o.WallTime), int64(o.CPUTime), o.PeakMemory), o.PeakShare)
	dst = binary.BigEndian.AppendUint32(appendAmounts(dst, m.Size), m.Checksum)
	dst = appendBytes(appendAmounts(dst, m.Offset), m.Data)
	return appendAmounts(dst, m.FileBytes)
}

// ClipStderr shortens stderr to [MaxStderr] bytes by leaving out its middle.
func ClipStderr(stderr []byte) []byte { return clip(stderr, MaxStderr) }

// KeptStderr returns what a [Result] carries of a run's stderr.
func KeptStderr(outcome box.Outcome) []byte {
	if outcome.Failed() {
		return ClipStderr(outcome.Stderr)
	}
	return clip(outcome.Stderr, MaxLog)
}

func clip(stderr []byte, limit int) []byte {
	if len(stderr) <= limit {
		return stderr
	}
	const gap = "\n[...]\n"
	half := (limit - len(gap)) / 2
	return append(append(stderr[:half:half], gap...), stderr[len(stderr)-half:]...)
}

// result reads the body of a [Result].
//
//	exit_code:32 <fault> <stderr>
//	wall_ns* cpu_ns* peak_memory* peak_share:float64
//	size* crc32:32 offset* <data> [file_bytes*]
func (d *decoder) result(id LeaseID) Result {
	m := Result{LeaseID: id, Outcome: box.Outcome{
		ExitCode: int(int32(d.uint32())), Fault: box.Fault(d.bytesAtMost(maxFault)), Stderr: d.bytesAtMost(MaxStderr),
		WallTime: d.elapsed(), CPUTime: d.elapsed(), PeakMemory: d.amount(), PeakShare: d.float(),
	}}
	m.Size, m.Checksum, m.Offset, m.Data = d.payloadSize(), d.uint32(), d.payloadSize(), d.piece()
	if len(d.rest) > 0 {
		m.FileBytes = d.payloadSize()
	}
	if m.Offset+len(m.Data) > m.Size || m.FileBytes > m.Size {
		d.fail()
	}
	return m
}
