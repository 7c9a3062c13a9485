// Package controller decides what is on air. It counts the audience from its
// heartbeats, sizes instances through the signed control file, and keeps their
// images and the agent in the carousel. It knows nothing of jobs.
package controller

import (
	"cmp"
	"crypto/ed25519"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/link"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/tsmux"
)

// Defaults of a [Config].
const (
	DefaultBitrate       = 1_000_000
	DefaultHeartbeatRate = 50_000
)

// CheckBitrate refuses a carousel rate that leaves the images nothing beside the
// control file, or that no multiplex has.
func CheckBitrate(bitrate int64) error {
	if bitrate < 50_000 || bitrate > 1_000_000_000 {
		return fmt.Errorf("%d bit/s is out of range: give 50k to 1G, such as 1M", bitrate)
	}
	return nil
}

// Config is what a controller works with. The first three fields are required.
type Config struct {
	Key       ed25519.PrivateKey  // signs the control file
	Boxes     *nats.Conn          // carries heartbeats and direct resets
	JetStream jetstream.JetStream // holds instances, images, the serial and module versions
	Replicas  int                 // of what JetStream holds; the default is 1

	Bitrate int64   // of the carousel, with its parity, in bit/s
	Parity  float64 // Reed-Solomon parity for images and agents, as a share of their size

	Channels []Channel // further multiplexes, which carry the same files

	// Inside another multiplex the carousel needs a place that is free. The AIT and
	// the parity take the two PIDs after PID. Zero is the carousel package's default.
	PID          tsmux.PID
	ComponentTag uint8
	CarouselID   uint32

	Certificate []byte // a root key's for Key and Agents, if there is one

	Agents    map[box.Platform]box.Blob // signalled as AUTOSTART, if there are any
	Addresses []string                  // the NATS URLs that boxes connect to
	Anchor    []byte                    // PEM certificates that vouch for those
	Guard     box.Guard                 // if set, is charged for every heartbeat

	// With Cells, other processes may count boxes. Link then carries what they say, in the account of Boxes.
	Cells  link.Gate
	Link   *nats.Conn
	Shards *box.Shards // that this process serves where no other cell does; the default is all

	Televisions bool // also airs the control file and WASI images as text, for HbbTV sets

	HeartbeatRate float64 // of the boxes that this process counts, per second
	Audience      int     // emulated boxes that will report without slow start; any others are found by it

	// Rehearsal marks a passing emulation, which refuses to take over a real station's state.
	Rehearsal bool

	Log zerolog.Logger
}

// complete fills in the defaults, and checks what a recording needs too.
func (c *Config) complete() error {
	c.Bitrate, c.HeartbeatRate = cmp.Or(c.Bitrate, DefaultBitrate), cmp.Or(c.HeartbeatRate, DefaultHeartbeatRate)
	c.Shards = cmp.Or(c.Shards, &box.AllShards)
	switch {
	case len(c.Key) != ed25519.PrivateKeySize:
		return fmt.Errorf("the station's key has %d bytes, and an Ed25519 private key has %d", len(c.Key), ed25519.PrivateKeySize)
	case !(c.HeartbeatRate > 0) || c.Audience < 0:
		return fmt.Errorf("the heartbeat rate is %v and the audience %d: give positive numbers, or 0 for the default", c.HeartbeatRate, c.Audience)
	}
	return cmp.Or(CheckBitrate(c.Bitrate), CheckChannels(c.Channels))
}

func (c *Config) channels() []Channel {
	return append([]Channel{{MainChannel, c.Bitrate}}, c.Channels...)
}

func (c *Config) air() onair.Config {
	return onair.Config{
		Key: c.Key, Bitrate: c.Bitrate, Parity: c.Parity, PID: c.PID, ComponentTag: c.ComponentTag, CarouselID: c.CarouselID,
		Agents: c.Agents, Addresses: c.Addresses, Anchor: c.Anchor, Certificate: c.Certificate, Televisions: c.Televisions,
	}
}
