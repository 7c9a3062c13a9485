package carousel

import (
	"math"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

// Timed reels that are this many bytes ahead of the lanes let a section of
// theirs through, so that not even a flood of updates starves anyone.
const maxDebt = 32 << 10

// pace is a PID's bit/s.
type pace int64

// time returns how long so many bytes of sections take.
func (p pace) time(bytes float64) time.Duration {
	const payloadPerPacket = 183.95 // a pointer byte for each full section
	return seconds(bytes / payloadPerPacket * tsmux.PacketBits / float64(p))
}

func seconds(s float64) time.Duration {
	return time.Duration(min(s*float64(time.Second), math.MaxInt64/4))
}

// timer repeats a reel at fixed times.
type timer struct {
	*reel
	period time.Duration
	worst  time.Duration // the period plus what may delay a round
}

// lane plays reels in turn, with a weight's part of what the timers leave.
type lane struct {
	name   *place // that of its only reel, or nil for the common lane
	reels  []*reel
	weight float64
	turn   int
	pass   float64 // bytes sent, over weight; the lane with the least goes next
}

// rotation is the order of one PID's sections.
type rotation struct {
	// upcoming takes over at the next section. An order that is overtaken before
	// then, as when shares are set right after an update, leaves no trace.
	upcoming *plan
	timers   []timer // most urgent first
	lanes    []*lane
	debt     int
	unsent   int
	cycles   int

	buffer  [tsmux.MaxSectionSize]byte
	scratch [dsmcc.MaxBlockSize]byte
}

// replace takes over a new order, and carries on where the old one stood.
func (r *rotation) replace(p *plan) {
	old := make(map[*place]*lane, len(r.lanes))
	var clock float64
	if current := r.neediest(); current != nil {
		clock = current.pass
	}
	for _, l := range r.lanes {
		old[l.name] = l
	}
	for _, l := range p.lanes {
		if was := old[l.name]; was != nil {
			l.pass, l.turn = (was.pass-clock)*was.weight/l.weight, l.resume(was)
		}
	}
	r.timers, r.lanes, r.upcoming = p.timers, p.lanes, nil
	r.beginCycle()
}

// resume returns the turn of the first reel, from where the old lane stood, that is still here.
func (l *lane) resume(old *lane) int {
	turns := make(map[*place]int, len(l.reels))
	for turn, reel := range l.reels {
		turns[reel.place] = turn
	}
	if turn, ok := turns[old.reels[old.turn].place]; ok {
		return turn
	}
	// A reel that has changed keeps its turn only if that had not begun, lest
	// one that changes all the time holds up the others.
	return (old.turn + min(old.reels[old.turn].next, 1)) % len(l.reels)
}

func (r *rotation) beginCycle() {
	r.unsent = 0
	owe := func(reel *reel) {
		reel.unsent = reel.count
		r.unsent += reel.count
	}
	for _, t := range r.timers {
		owe(t.reel)
	}
	for _, l := range r.lanes {
		for _, reel := range l.reels {
			owe(reel)
		}
	}
}

func (r *rotation) next(now time.Duration) tsmux.Section {
	if r.upcoming != nil {
		r.replace(r.upcoming)
	}
	if r.unsent == 0 {
		r.cycles++
		r.beginCycle()
	}
	l := r.neediest()
	due := slices.IndexFunc(r.timers, func(t timer) bool { return t.rush || t.next > 0 || now >= t.started+t.period })
	if due >= 0 && (l == nil || r.debt < maxDebt) {
		t := r.timers[due]
		if t.next == 0 {
			t.started, t.rush = now, false
		}
		section := r.play(t.reel)
		r.debt = min(r.debt+len(section), 2*maxDebt)
		return section
	}
	if l == nil {
		return nil
	}
	section := r.play(l.reels[l.turn])
	if l.reels[l.turn].next == 0 {
		l.turn = (l.turn + 1) % len(l.reels)
	}
	l.pass += float64(len(section)) / l.weight
	r.debt = max(r.debt-len(section), 0)
	return section
}

func (r *rotation) neediest() (neediest *lane) {
	for _, l := range r.lanes {
		if neediest == nil || l.pass < neediest.pass {
			neediest = l
		}
	}
	return neediest
}

func (r *rotation) play(reel *reel) tsmux.Section {
	section := reel.section(r.buffer[:0], r.scratch[:], reel.next)
	reel.next = (reel.next + 1) % reel.count
	if reel.unsent > 0 {
		reel.unsent--
		r.unsent--
	}
	return tsmux.Section(section)
}
