package wire

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// The first byte of each message is its version.
const (
	heartbeatVersion = 1
	resetVersion     = 1
)

// Heartbeat is a box's whole state, so only the newest one counts.
type Heartbeat struct {
	Boot       uint32 // rises each time the box starts
	Sequence   uint32 // rises with each heartbeat of a boot
	Serial     uint64 // of the last control file that it heard
	State      box.State
	Instance   uuid.UUID // members only
	Generation uint32    // members only: that of the wakeup which it answered
	Attributes []byte    // from [AppendAttributes]; left encoded because they rarely change
	Channel    uint8     // of that control file

	// A box that is Uncounted answers no wakeup before the next control file. Only such a
	// box has the other two.
	Uncounted bool
	Dialed    bool          // it is the first heartbeat on its connection
	Window    time.Duration // from which the time of this heartbeat was drawn, or 0
}

// Append encodes the heartbeat.
func (h *Heartbeat) Append(dst []byte) []byte {
	dst = append(dst, heartbeatVersion)
	dst = binary.BigEndian.AppendUint32(dst, h.Boot)
	dst = binary.BigEndian.AppendUint32(dst, h.Sequence)
	dst = binary.BigEndian.AppendUint64(dst, h.Serial)
	dst = append(dst, uint8(h.State))
	if h.State.Member() {
		dst = binary.BigEndian.AppendUint32(append(dst, h.Instance[:]...), h.Generation)
	}
	dst = appendBytes(dst, h.Attributes)
	if h.Uncounted {
		dst = appendMillis(appendFlag(appendFlag(dst, true), h.Dialed), h.Window)
	} else if h.Channel != 0 {
		dst = appendFlag(dst, false)
	}
	if h.Channel != 0 {
		dst = append(dst, h.Channel)
	}
	return dst
}

// ParseHeartbeat decodes a heartbeat, whose Attributes alias the message.
//
//	version:8 boot:32 sequence:32 serial:64 state:8
//	[instance:128 generation:32]              if loading or busy
//	<attributes>
//	[uncounted:flag [dialed:flag window_ms*] [channel:8]]    the inner pair if uncounted
func ParseHeartbeat(message []byte) (Heartbeat, error) {
	d := decoder{rest: message}
	version := d.uint8()
	h := Heartbeat{Boot: d.uint32(), Sequence: d.uint32(), Serial: d.uint64(), State: box.State(d.uint8())}
	if h.State.Member() {
		h.Instance, h.Generation = uuid.UUID(d.fixed(len(uuid.UUID{}))), d.uint32()
	}
	h.Attributes = d.bytes()
	h.Uncounted = len(d.rest) > 0 && d.flag()
	if h.Uncounted {
		h.Dialed, h.Window = d.flag(), d.millis()
	}
	if len(d.rest) > 0 {
		h.Channel = d.uint8()
	}
	if version != heartbeatVersion || h.State > box.Paused || h.Channel >= MaxChannels {
		d.fail()
	}
	return h, d.err()
}

// Reset tells one box, over the direct channel, to leave an instance and to
// answer only wakeups of a later generation.
type Reset struct {
	Instance   uuid.UUID
	Generation uint32
}

// Forever is the generation of a reset after which a box never returns.
const Forever = math.MaxUint32

// Append encodes the reset.
func (r Reset) Append(dst []byte) []byte {
	dst = append(append(dst, resetVersion), r.Instance[:]...)
	return binary.BigEndian.AppendUint32(dst, r.Generation)
}

// ParseReset decodes a reset.
//
//	version:8 instance:128 generation:32
func ParseReset(message []byte) (Reset, error) {
	d := decoder{rest: message}
	if d.uint8() != resetVersion {
		d.fail()
	}
	r := Reset{uuid.UUID(d.fixed(len(uuid.UUID{}))), d.uint32()}
	return r, d.err()
}
