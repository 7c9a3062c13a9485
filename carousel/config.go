package carousel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/oddci/oddci/tsmux"
)

const (
	defaultBitrate = 1_000_000
	minBitrate     = 2 * tsmux.PacketBits
)

// Config describes a carousel. Its zero value is a working one.
type Config struct {
	// Bitrate is in bit/s of whole packets, parity included. The default is 1,000,000.
	Bitrate int64
	Profile Profile
	// Targets are the receivers of the SSU profile.
	Targets []SSUTarget
	// NoCompression leaves all modules as they are. Otherwise those that
	// shrink by 3% or more are compressed.
	NoCompression bool
	// CapLastSection has no effect.
	//
	// Deprecated: last_section_number is always 0xFE or below, as the DVB profile asks.
	CapLastSection bool
	// BlockSize is the bytes of a module in each section. The default is [MaxBlockSize], or with
	// Parity 521. A module that would need over 65,536 blocks gets larger ones.
	BlockSize int
	// Parity adds this much Reed-Solomon parity, from 0 to 1, on a PID of its own.
	Parity float64
	// Events adds the stream that StreamEvent objects and [Sender.Fire] need.
	Events bool
	// Offline is for a stream that is not sent live, such as a recording. It waits for a streamed
	// [Source] to load, where a live one sends other files meanwhile.
	Offline bool

	// Applications fill the AIT. Without any there is no AIT.
	Applications []Application

	// CarouselID defaults to 1.
	CarouselID uint32
	// PIDs left at 0 are 0x102, 0x101, 0x103 and 0x104, or the next free ones.
	PID, AITPID, EventPID, ParityPID tsmux.PID
	// ComponentTag defaults to 0x0B, or for Ginga 0x40, and EventTag to the one after it.
	ComponentTag, EventTag uint8

	// State is the last one stored before a restart. With it, no version number
	// goes on air again with other content.
	State []byte
	// Save, if set, stores the version numbers, some 13 bytes per module. It
	// is called before a change goes on air, and an error cancels the change.
	// To store them yourself, see [Sender.Prepare].
	Save func(state []byte) error
}

func (c Config) withDefaults() Config {
	c.Bitrate = cmp.Or(c.Bitrate, defaultBitrate)
	c.CarouselID = cmp.Or(c.CarouselID, 1)
	c.ComponentTag = cmp.Or(c.ComponentTag, c.Profile.FirstTag(0))
	c.EventTag = cmp.Or(c.EventTag, c.ComponentTag+1)
	c.FillPIDs()
	return c
}

func (c Config) validate() error {
	switch {
	case c.Bitrate < minBitrate || c.Bitrate > tsmux.MaxRate:
		return fmt.Errorf("a carousel cannot run at %d bit/s: give %d to %d", c.Bitrate, minBitrate, int64(tsmux.MaxRate))
	case !(c.Parity >= 0 && c.Parity <= 1):
		return fmt.Errorf("parity of %v is out of range: give 0 to 1", c.Parity)
	case int(c.Profile) >= len(platforms):
		return fmt.Errorf("profile %d is unknown", c.Profile)
	case c.Events && c.EventTag == c.ComponentTag:
		return errors.New("the carousel and its events have the same component tag: choose another for one of them")
	}
	for i, pid := range c.pids() {
		if err := checkPID(pid); err != nil {
			return err
		}
		if slices.Contains(c.pids()[:i], pid) {
			return fmt.Errorf("PID %v is given to two streams: choose another for one of them", pid)
		}
	}
	return cmp.Or(checkBlockSize(c.BlockSize), c.checkTargets())
}

// parityRate is the part of Bitrate that goes to the parity PID.
func (c Config) parityRate() int64 {
	if c.Parity == 0 {
		return 0
	}
	return max(int64(float64(c.Bitrate)*c.Parity/(1+c.Parity)), tsmux.PacketBits)
}

func (c Config) dataRate() int64 { return c.Bitrate - c.parityRate() }
