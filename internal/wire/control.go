package wire

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"maps"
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

// MaxChannels is how many multiplexes a station airs on.
const MaxChannels = 32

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
	Channel   uint8   // which of the station's multiplexes carries this file
	Cells     []Cell  // for the shards that do not report to Addresses, in their order

	Certificate []byte // of the signing key, if a root key has made one
	Epoch       uint64 // of that certificate, if the reader trusts its root
}

// Position returns where the file stands among the station's others.
func (c *Control) Position() Position { return Position{c.Epoch, c.Serial} }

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
	file = AppendCells(append(file, c.Channel), c.Cells)
	file = binary.BigEndian.AppendUint16(append(file, c.Certificate...), uint16(len(c.Certificate)))
	return append(file, ed25519.Sign(key, file)...)
}

// VerifyControl checks a control file's signature, and only then reads it. The trusted key is the
// station's own, or a root key that certifies it. In that case only the agents that the root has signed are kept.
func VerifyControl(file []byte, trust ed25519.PublicKey) (*Control, error) {
	signed, signature := cutSignature(file)
	certificate, err := ParseCertificate(trailingCertificate(signed))
	certified := err == nil && certificate.Root.Equal(trust)
	signer := trust
	if certified {
		signer = certificate.Station
	}
	if !ed25519.Verify(signer, signed, signature) {
		return nil, ErrForged
	}
	control, err := parseControl(signed)
	if err == nil && certified {
		control.Epoch = certificate.Epoch
		maps.DeleteFunc(control.Agents, func(platform box.Platform, agent box.Digest) bool { return certificate.Agents[platform] != agent })
	}
	return control, err
}

// trailingCertificate finds the certificate from the end, so that nothing is parsed before it is verified.
func trailingCertificate(signed []byte) []byte {
	end := len(signed) - 2
	if end < 0 {
		return nil
	}
	if start := end - int(binary.BigEndian.Uint16(signed[end:])); start >= 0 && start < end {
		return signed[start:end]
	}
	return nil
}

// parseControl reads what the signature covers.
//
//	"OddCI" version:8 serial:64 interval_ms* spread_ms*
//	n×{<address>} <anchor>
//	n×{<platform> agent_sha256:256}
//	n×{<order>}
//	[census:64 start_ms* window_ms* rejoin_ms* channel:8 cells certificate certificate_length:16]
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
		c.Channel, c.Cells = d.uint8(), d.cells()
		c.Certificate = bytes.Clone(trailingCertificate(d.rest))
	}
	c.Pace.Window = cmp.Or(c.Pace.Window, c.Pace.Interval)
	if c.Pace.Interval == 0 {
		d.fail()
	}
	return c, d.err()
}
