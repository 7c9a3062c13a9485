package carousel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oddci/oddci/tsmux"
)

// The default PIDs of a service of its own. If one is taken, the next free one is used.
const (
	DefaultPMTPID tsmux.PID = 0x100 + iota
	DefaultAITPID
	DefaultCarouselPID
	DefaultEventPID
	DefaultParityPID
	DefaultPCRPID
)

// InsertedPID is a carousel's default PID inside another multiplex. Multiplexers
// count up from low PIDs, so they are unlikely to want it later.
const InsertedPID tsmux.PID = 7000

const (
	defaultTag = 0x0B
	// ISDB-Tb keeps lower component tags for video, audio and captions.
	firstISDBTag = 0x40
)

// FirstTag returns the component tag of a carousel, unless it is taken. layer is 0 outside ISDB-Tb.
func (p Profile) FirstTag(layer tsmux.Layer) uint8 {
	if layer != 0 || p == Ginga {
		return firstISDBTag
	}
	return defaultTag
}

// FillPIDs gives each PID that is 0 its default, and avoids those that are taken.
func (c *Config) FillPIDs(taken ...tsmux.PID) {
	c.AITPID = cmp.Or(c.AITPID, c.freePID(DefaultAITPID, taken...))
	c.PID = cmp.Or(c.PID, c.freePID(DefaultCarouselPID, taken...))
	c.EventPID = cmp.Or(c.EventPID, c.freePID(DefaultEventPID, taken...))
	c.ParityPID = cmp.Or(c.ParityPID, c.freePID(DefaultParityPID, taken...))
}

// PlaceAt puts the carousel on a PID, and its AIT and parity on the next two.
func (c *Config) PlaceAt(pid tsmux.PID) { c.PID, c.AITPID, c.ParityPID = pid, pid+1, pid+2 }

// PlaceIn fills in the PIDs, component tags and carousel id that are 0 with ones that the host does not use.
func (c *Config) PlaceIn(host *tsmux.Host) {
	if existing, ok := host.ExistingAIT(c.Profile.ApplicationType()); ok && len(c.Applications) > 0 {
		c.AITPID = cmp.Or(c.AITPID, existing)
	}
	for _, pid := range []*tsmux.PID{&c.PID, &c.AITPID, &c.EventPID, &c.ParityPID} {
		for *pid == 0 {
			// When PIDs run out this is the null PID, which NewSender refuses.
			next := host.FreePID(InsertedPID)
			if next == tsmux.PIDNull || !slices.Contains(c.pids(), next) {
				*pid = next
			}
		}
	}
	firstTag := c.Profile.FirstTag(host.Layer)
	if c.ComponentTag == 0 {
		c.ComponentTag = host.FreeTag(firstTag)
	}
	if c.EventTag == 0 {
		c.EventTag = host.FreeTag(max(c.ComponentTag+1, 1))
	}
	c.CarouselID = cmp.Or(c.CarouselID, host.FreeCarouselID())
}

func (c Config) pids() []tsmux.PID { return []tsmux.PID{c.PID, c.AITPID, c.EventPID, c.ParityPID} }

func (c Config) freePID(from tsmux.PID, taken ...tsmux.PID) tsmux.PID {
	for slices.Contains(append(c.pids(), taken...), from) {
		from++
	}
	return from
}

func checkPID(pid tsmux.PID) error {
	if pid < tsmux.FirstFreePID || pid >= tsmux.PIDNull {
		return fmt.Errorf("PID %v is reserved or out of range: give %v to %v", pid, tsmux.FirstFreePID, tsmux.PIDNull-1)
	}
	return nil
}
