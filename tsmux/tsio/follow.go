package tsio

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oddci/oddci/tsmux"
)

const (
	// A change waits this long for others, such as the next program's PMT.
	filterSettle = 300 * time.Millisecond
)

// pidFollower reads PAT, PMTs and AITs, and decides which PIDs a tuner must let through.
//
// Once a program signals an AIT of the wanted type, those are the PAT and that program's PMT,
// AIT and carousel. Until then they are every PMT, and every program's AITs and carousels.
// A PAT of another multiplex starts the search again.
type pidFollower struct {
	applicationType uint16
	pids            []tsmux.PID // in force
	limit           int         // on their number
	carousels       []tsmux.PID // among the wanted PIDs, those that carry no tables

	demux    *tsmux.Demux
	partial  []byte                          // the start of a packet
	stream   uint16                          // the PAT's transport stream id
	pat      map[uint8]tsmux.Section         // by section number
	programs map[uint16]*followedProgram     // by program number
	aits     map[tsmux.PID]map[uint8][]uint8 // the component tags that each section of a wanted AIT names

	stale      bool // a table has changed since pids was decided
	staleSince time.Time
	scanned    []tsmux.PID // whose turn it is
	nextTurn   time.Time   // zero if there are filters for all
}

type followedProgram struct {
	pid     tsmux.PID
	section tsmux.Section // nil until its PMT has come
	pmt     tsmux.PMT
	hadTurn bool
}

func newPIDFollower(applicationType uint16) *pidFollower {
	f := &pidFollower{applicationType: applicationType, pids: []tsmux.PID{tsmux.PIDPAT}, limit: maxFilters}
	f.demux = tsmux.NewDemux(f.handle)
	f.demux.Filter = f.carriesTables
	f.forget()
	return f
}

func (f *pidFollower) forget() {
	f.pat, f.programs, f.aits = map[uint8]tsmux.Section{}, map[uint16]*followedProgram{}, map[tsmux.PID]map[uint8][]uint8{}
}

func (f *pidFollower) setLimit(filters int) {
	f.limit, f.stale, f.nextTurn = max(filters, 2), true, time.Time{}
}

// carriesTables spares the demultiplexer the carousels, which are nearly all the packets.
func (f *pidFollower) carriesTables(pid tsmux.PID) bool {
	return slices.Contains(f.pids, pid) && !slices.Contains(f.carousels, pid)
}

// feed takes the stream's next bytes. These tuners send packets of 188 bytes.
func (f *pidFollower) feed(data []byte) {
	f.partial = append(f.partial, data...)
	rest := f.partial
	for len(rest) >= tsmux.PacketSize {
		if rest[0] != tsmux.SyncByte || len(rest) > tsmux.PacketSize && rest[tsmux.PacketSize] != tsmux.SyncByte {
			rest = rest[1:]
			continue
		}
		f.demux.Feed((*tsmux.Packet)(rest))
		rest = rest[tsmux.PacketSize:]
	}
	f.partial = append(f.partial[:0], rest...)
}

func (f *pidFollower) handle(pid tsmux.PID, section tsmux.Section) {
	switch table := section.TableID(); {
	case !section.Long() || !section.Current():
	case table == tsmux.TablePAT && pid == tsmux.PIDPAT:
		f.handlePAT(section)
	case table == tsmux.TablePMT:
		p := f.programs[section.Extension()]
		if p == nil || p.pid != pid || bytes.Equal(p.section, section) {
			return
		}
		section = bytes.Clone(section)
		if pmt, err := tsmux.ParsePMT(section); err == nil {
			p.section, p.pmt, f.stale = section, pmt, true
		}
	case table == tsmux.TableAIT && section.Extension() == f.applicationType:
		f.handleAIT(pid, section)
	}
}

func (f *pidFollower) handlePAT(section tsmux.Section) {
	header := section.Header()
	if bytes.Equal(f.pat[header.Number], section) {
		return
	}
	if header.Extension != f.stream {
		f.forget()
	}
	maps.DeleteFunc(f.pat, func(_ uint8, old tsmux.Section) bool {
		return old.Version() != header.Version || old.Header().Last != header.Last
	})
	f.stream, f.pat[header.Number], f.stale = header.Extension, bytes.Clone(section), true
	before := f.programs
	f.programs = map[uint16]*followedProgram{}
	for _, part := range f.pat {
		pat, _ := tsmux.ParsePAT(part)
		for _, program := range pat.Programs {
			if old := before[program.Number]; old != nil && old.pid == program.PID {
				f.programs[program.Number] = old
			} else if program.Number != 0 {
				f.programs[program.Number] = &followedProgram{pid: program.PID}
			}
		}
	}
}

func (f *pidFollower) handleAIT(pid tsmux.PID, section tsmux.Section) {
	ait, err := tsmux.ParseAIT(section)
	if err != nil {
		return
	}
	var tags []uint8
	for _, application := range ait.Applications {
		if location := ait.Locate(application); location.InCarousel {
			tags = append(tags, location.ComponentTag)
		}
	}
	if f.aits[pid] == nil {
		f.aits[pid] = map[uint8][]uint8{}
	}
	if old, known := f.aits[pid][section.Header().Number]; !known || !bytes.Equal(old, tags) {
		f.aits[pid][section.Header().Number], f.stale = tags, true
	}
}

// update decides the PIDs anew if that is due, and reports whether they have changed.
func (f *pidFollower) update(now time.Time) bool {
	if f.stale && f.staleSince.IsZero() {
		f.staleSince = now
	}
	turnOver := !f.nextTurn.IsZero() && !now.Before(f.nextTurn)
	if !turnOver && (!f.stale || now.Sub(f.staleSince) < filterSettle) {
		return false
	}
	f.stale, f.staleSince = false, time.Time{}
	pids, others := f.wanted()
	if len(pids)+len(others) <= f.limit {
		pids, f.nextTurn = append(pids, others...), time.Time{}
	} else {
		pids = f.takeTurns(pids, others, now)
	}
	slices.Sort(pids)
	changed := !slices.Equal(pids, f.pids)
	f.pids = pids
	return changed
}

// list returns the PIDs as SAT>IP takes them.
func (f *pidFollower) list() string {
	numbers := make([]string, len(f.pids))
	for i, pid := range f.pids {
		numbers[i] = strconv.Itoa(int(pid))
	}
	return strings.Join(numbers, ",")
}
