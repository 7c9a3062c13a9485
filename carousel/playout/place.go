package playout

import (
	"cmp"
	"slices"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

const (
	// Multiplexers count up from low PIDs, so these are the least likely to be wanted later.
	firstInsertedPID = 7000
	firstTag         = 0x0B
	// ISDB-Tb keeps lower component tags for video, audio and captions.
	firstISDBTag = 0x40
	// Where a service of its own starts to number its streams.
	firstServicePID = 0x101
)

// placeIn gives the carousel free PIDs, tags and an id wherever the user chose none.
func placeIn(host *tsmux.Host, c *carousel.Config) {
	if existing, ok := host.ExistingAIT(c.Profile.ApplicationType()); ok && len(c.Applications) > 0 {
		c.AITPID = cmp.Or(c.AITPID, existing)
	}
	fillPIDs(func() tsmux.PID { return host.FreePID(firstInsertedPID) }, &c.PID, &c.AITPID, &c.EventPID, &c.ParityPID)
	tag := uint8(firstTag)
	if host.Layer != 0 || c.Profile == carousel.Ginga {
		tag = firstISDBTag
	}
	if c.ComponentTag == 0 {
		c.ComponentTag = host.FreeTag(tag)
	}
	c.EventTag = host.FreeTag(max(c.ComponentTag+1, 1))
	c.CarouselID = cmp.Or(c.CarouselID, host.FreeCarouselID())
}

// makeRoomFor keeps the PIDs that the user left open off the one chosen for the PMT, if any.
func makeRoomFor(pmt tsmux.PID, c *carousel.Config) {
	if pmt == 0 {
		return
	}
	pid := tsmux.PID(firstServicePID - 1)
	fillPIDs(func() tsmux.PID {
		pid++
		return pid
	}, &c.AITPID, &c.PID, &c.EventPID, &c.ParityPID, &pmt)
}

// fillPIDs gives each PID that is 0 the next candidate that none of the others has.
func fillPIDs(candidate func() tsmux.PID, pids ...*tsmux.PID) {
	for _, pid := range pids {
		for *pid == 0 {
			// Where PIDs have run out, the sender refuses the null PID.
			if next := candidate(); next == tsmux.PIDNull || !slices.ContainsFunc(pids, func(other *tsmux.PID) bool { return *other == next }) {
				*pid = next
			}
		}
	}
}
