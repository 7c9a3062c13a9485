package tsio

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

const (
	// Many tuners filter no more PIDs than this.
	maxFilters = 16
	// A turn lasts for several repetitions of a PMT. Once every PMT has been read,
	// turns are long, since each costs an HTTP tuner a new connection.
	scanTurn, slowScanTurn = 2 * time.Second, 20 * time.Second

	tagRegistration = 0x05
)

// The data_broadcast_id of an object carousel that belongs to no platform, such as HbbTV.
var plainCarouselID = []byte{0x00, 0x07}

// wanted returns the PIDs that should always pass, the most promising first, and those that may take turns.
func (f *pidFollower) wanted() (pids, others []tsmux.PID) {
	var programs []*followedProgram
	for _, number := range slices.Sorted(maps.Keys(f.programs)) {
		programs = append(programs, f.programs[number])
	}
	if slices.ContainsFunc(programs, f.hasApplication) {
		programs = slices.DeleteFunc(programs, func(p *followedProgram) bool { return !f.hasApplication(p) })
	}
	slices.SortStableFunc(programs, func(a, b *followedProgram) int { return cmp.Compare(b.plainCarousels(), a.plainCarousels()) })
	pids, f.carousels = []tsmux.PID{tsmux.PIDPAT}, nil
	for _, p := range programs {
		aits, carousels := f.dataStreams(p)
		if len(aits)+len(carousels) == 0 {
			others = appendNew(others, p.pid)
			continue
		}
		pids = appendNew(pids, slices.Concat([]tsmux.PID{p.pid}, carousels, aits)...)
		f.carousels = appendNew(f.carousels, carousels...)
	}
	return pids, slices.DeleteFunc(others, func(pid tsmux.PID) bool { return slices.Contains(pids, pid) })
}

func appendNew(pids []tsmux.PID, more ...tsmux.PID) []tsmux.PID {
	for _, pid := range more {
		if pid != tsmux.PIDNull && !slices.Contains(pids, pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (p *followedProgram) plainCarousels() (n int) {
	for _, c := range p.pmt.Components {
		if id, _ := c.Descriptors.Find(tsmux.TagDataBroadcastID); bytes.HasPrefix(id, plainCarouselID) {
			n++
		}
	}
	return n
}

func (f *pidFollower) hasApplication(p *followedProgram) bool {
	return slices.ContainsFunc(p.pmt.Components, f.isWantedAIT)
}

// isWantedAIT goes by the sections that have come, and by the application signalling
// descriptor: {reserved:1 type:15 reserved:3 version:5}.
func (f *pidFollower) isWantedAIT(c tsmux.Component) bool {
	signalling, _ := c.Descriptors.Find(tsmux.TagApplicationSignalling)
	for r := field.NewReader(signalling); r.Len() >= 3; r.U8() {
		if r.U16()&0x7FFF == f.applicationType {
			return true
		}
	}
	return c.Type == tsmux.StreamTypeAIT && f.aits[c.PID] != nil
}

// dataStreams returns a program's streams that may be AITs, and its carousels with their parity.
// What a wanted AIT does not lead to is left out.
func (f *pidFollower) dataStreams(p *followedProgram) (aits, carousels []tsmux.PID) {
	var tags []uint8
	for _, c := range p.pmt.Components {
		for _, named := range f.aits[c.PID] {
			tags = append(tags, named...)
		}
	}
	isNamed := func(c tsmux.Component) bool {
		tag, tagged := c.Tag()
		return tagged && slices.Contains(tags, tag)
	}
	found, anyNamed := f.hasApplication(p), slices.ContainsFunc(p.pmt.Components, isNamed)
	for _, c := range p.pmt.Components {
		_, isRegistered := c.Descriptors.Find(tagRegistration)
		_, isSignalled := c.Descriptors.Find(tsmux.TagApplicationSignalling)
		switch {
		case c.Type == tsmux.StreamTypeCarousel || c.Type == tsmux.StreamTypeDSMCC:
			if !anyNamed || isNamed(c) {
				carousels = append(carousels, c.PID)
			}
		case c.Type != tsmux.StreamTypeAIT:
		case isRegistered && !isSignalled && !f.isWantedAIT(c):
			// Private sections in a registered format, as a carousel's parity is.
			carousels = append(carousels, c.PID)
		case !found || f.isWantedAIT(c):
			aits = append(aits, c.PID)
		}
	}
	return aits, carousels
}

// takeTurns gives the first of pids up to three quarters of the filters. The other PIDs
// take turns at the rest, beginning with PMTs that have not been read.
func (f *pidFollower) takeTurns(pids, others []tsmux.PID, now time.Time) []tsmux.PID {
	kept := min(len(pids), f.limit-max(f.limit/4, 1))
	rest := slices.Sorted(slices.Values(slices.Concat(pids[kept:], others)))
	var unread []tsmux.PID
	for _, p := range f.programs {
		if p.section == nil && !p.hadTurn {
			unread = appendNew(unread, p.pid)
		}
	}
	// A new PAT ends a long turn.
	if !now.Before(f.nextTurn) || len(unread) > 0 && f.nextTurn.Sub(now) > scanTurn {
		slices.Sort(unread)
		start := 0
		if len(f.scanned) > 0 {
			start, _ = slices.BinarySearch(rest, f.scanned[len(f.scanned)-1]+1)
		}
		f.scanned = appendNew(unread, slices.Concat(rest[start:], rest[:start])...)
		f.scanned, f.nextTurn = f.scanned[:min(len(f.scanned), f.limit-kept)], now.Add(slowScanTurn)
		if len(unread) > 0 {
			f.nextTurn = now.Add(scanTurn)
		}
		for _, p := range f.programs {
			p.hadTurn = p.hadTurn || slices.Contains(f.scanned, p.pid)
		}
	}
	pids = appendNew(pids[:kept:kept], f.scanned...)
	return pids[:min(len(pids), f.limit)]
}
