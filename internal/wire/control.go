package wire

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// ControlPath is where the carousel holds the control file.
const ControlPath = "control"

// ImagePath returns where the carousel holds a program or common data.
func ImagePath(blob box.Digest) string { return "images/" + blob.String() }

// The agent as the AIT lists it. Each box takes its own platform's file from the directory.
const (
	AgentName = "OddCI agent"
	AgentDir  = "agent"
)

// AgentPath returns where the carousel holds the agent for a platform.
func AgentPath(platform box.Platform) string { return AgentDir + "/" + string(platform) }

// MaxOrders is how many instances a control file lists.
const MaxOrders = 255

// controlMagic ends in the format's version.
const controlMagic = "OddCI\x01"

// ErrForged marks a control file that the trusted station did not sign.
var ErrForged = errors.New("the control file is not signed by the trusted station")

// Control is the signed root of all that a station broadcasts.
type Control struct {
	Serial    uint64
	Census    uint64 // changes when the station starts to count its audience from nothing
	Pace      Pace
	Addresses []string // NATS URLs of the direct channel
	Anchor    []byte   // PEM certificates that vouch for those addresses
	Agents    map[box.Platform]box.Digest
	Orders    []Order // the oldest instance first
}

// Pace keeps the heartbeats and the connections of the whole audience under the station's rate.
type Pace struct {
	Interval time.Duration // between a box's heartbeats
	Spread   time.Duration // within which a box reports a change

	// A newcomer reports within a window that begins at Start, and halves again and again
	// down to Window. With a Start of 0 it begins at Window.
	Start, Window time.Duration

	Rejoin time.Duration // within which a box replaces a connection that it has lost
}

// Order returns the record of an instance, or nil.
func (c *Control) Order(instance uuid.UUID) *Order {
	for i := range c.Orders {
		if c.Orders[i].Instance == instance {
			return &c.Orders[i]
		}
	}
	return nil
}

// Sign returns the control file.
func (c *Control) Sign(key ed25519.PrivateKey) []byte {
	file := binary.BigEndian.AppendUint64([]byte(controlMagic), c.Serial)
	file = appendMillis(appendMillis(file, c.Pace.Interval), c.Pace.Spread)
	file = append(file, uint8(len(c.Addresses)))
	for _, address := range c.Addresses {
		file = appendBytes(file, address)
	}
	file = appendBytes(file, c.Anchor)
	file = appendPrograms(file, c.Agents)
	file = append(file, uint8(len(c.Orders)))
	for i := range c.Orders {
		file = appendBytes(file, c.Orders[i].append(nil))
	}
	file = binary.BigEndian.AppendUint64(file, c.Census)
	file = appendMillis(appendMillis(appendMillis(file, c.Pace.Start), c.Pace.Window), c.Pace.Rejoin)
	return append(file, ed25519.Sign(key, file)...)
}

// VerifyControl checks a control file's signature, and only then reads it.
func VerifyControl(file []byte, station ed25519.PublicKey) (*Control, error) {
	end := len(file) - ed25519.SignatureSize
	if end < 0 || !ed25519.Verify(station, file[:end], file[end:]) {
		return nil, ErrForged
	}
	return parseControl(file[:end])
}

// parseControl reads what the signature covers.
//
//	"OddCI" version:8 serial:64 interval_ms* spread_ms*
//	n×{<address>} <anchor>
//	n×{<platform> agent_sha256:256}
//	n×{<order>}
//	[census:64 start_ms* window_ms* rejoin_ms*]
func parseControl(signed []byte) (*Control, error) {
	body, ok := bytes.CutPrefix(signed, []byte(controlMagic))
	if !ok {
		return nil, errors.New("the control file has a newer format: upgrade this agent")
	}
	d := decoder{rest: body}
	c := &Control{Serial: d.uint64(), Pace: Pace{Interval: d.millis(), Spread: d.millis()}}
	for range d.uint8() {
		c.Addresses = append(c.Addresses, string(d.bytes()))
	}
	c.Anchor = bytes.Clone(d.bytes())
	c.Agents = d.programs()
	for range d.uint8() {
		// An order from a later station must not hide the agent that could read it.
		if order, err := parseOrder(d.bytes()); err == nil {
			c.Orders = append(c.Orders, order)
		}
	}
	if len(d.rest) > 0 { // recordings may end here
		c.Census, c.Pace.Start, c.Pace.Window, c.Pace.Rejoin = d.uint64(), d.millis(), d.millis(), d.millis()
	}
	c.Pace.Window = cmp.Or(c.Pace.Window, c.Pace.Interval)
	if c.Pace.Interval == 0 {
		d.fail()
	}
	return c, d.err()
}
