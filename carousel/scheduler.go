package carousel

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

// The order of a PID's sections has two levels.
//
// Periodic loops (signalling, and files with an interval) go first, by fixed priority,
// when their period has passed.
//
// The rest of the rate is divided by stride scheduling (Waldspurger and Weihl). Each
// client holds tickets and has a pass. The client with the lowest pass sends a section,
// and its pass advances by the section's size times its stride, which is 1/tickets.
//
// Invariants:
//   - Over time, each client's bytes are in proportion to its tickets.
//   - No client starves, however often periodic loops change: see maxPeriodicLead.
//   - A new plan takes effect between two sections. It keeps the cursor of each unchanged
//     loop and each client's remaining pass, and a new client joins at the global pass.

// Once periodic sections are this many bytes ahead of the clients' sections, a client
// sends the next one.
const maxPeriodicLead = 32 << 10

// sectionRate is a PID's rate in bit/s.
type sectionRate int64

// time returns how long so many bytes of sections take.
func (r sectionRate) time(bytes float64) time.Duration {
	const payloadPerPacket = 183.95 // a pointer byte for each full section
	return seconds(bytes / payloadPerPacket * tsmux.PacketBits / float64(r))
}

func seconds(s float64) time.Duration {
	return time.Duration(min(s*float64(time.Second), math.MaxInt64/4))
}

// periodicLoop repeats a loop at a fixed period.
type periodicLoop struct {
	*sectionLoop
	period      time.Duration
	worstPeriod time.Duration // the period plus what may delay a round
}

// client competes for the rate in the stride scheduler, and sends its loops round robin.
type client struct {
	id       *cursor // identifies it across plans: the cursor of its first data loop, or nil for the common client
	loops    []*sectionLoop
	tickets  float64
	hasShare bool
	// follows replaces loops on the parity PID, where modules are streamed: the client sends
	// the parity of the module that this one is sending, since only that is in memory.
	follows *client

	order []*sectionLoop // loops, as they take turns
	turn  int            // the index in order of the loop being sent
	pass  float64        // bytes sent, divided by tickets
}

func (c *client) current() *sectionLoop {
	if c.follows != nil {
		return c.follows.current().parity
	}
	return c.order[c.turn]
}

// scheduler picks the next section of one PID.
type scheduler struct {
	// nextPlan takes effect at the next section. A plan that is replaced before then,
	// as when shares are set right after an update, has no effect.
	nextPlan     *ratePlan
	periodic     []periodicLoop // highest priority first
	clients      []*client
	periodicLead int // bytes by which periodic sections are ahead
	unsent       int // sections that the current cycle still lacks
	cycles       int
	turns        uint64    // that have ended
	loaded       []*cursor // of the streamed modules that are in memory
	offline      bool

	buffer  [tsmux.MaxSectionSize]byte
	scratch [dsmcc.MaxBlockSize]byte
}

// applyPlan switches to a new plan. A client's remain, its pass less the global pass, is
// scaled to its new stride. The global pass starts again at 0.
func (s *scheduler) applyPlan(p *ratePlan) {
	old := make(map[*cursor]*client, len(s.clients))
	var globalPass float64
	if current := s.lowestPass(); current != nil {
		globalPass = current.pass
	}
	for _, c := range s.clients {
		old[c.id] = c
	}
	for _, c := range p.clients {
		c.arrange()
		was := old[c.id]
		if was != nil {
			c.pass = (was.pass - globalPass) * was.tickets / c.tickets
		}
		if was != nil && c.id == nil {
			c.turn = c.resume(was)
		}
	}
	s.periodic, s.clients, s.nextPlan = p.periodic, p.clients, nil
	s.beginCycle()
	s.loadAhead()
}

// arrange orders the loops of any but the common client: those that have begun, and then the
// least recently sent. A loop that has just joined a series starts afresh, and so comes early.
func (c *client) arrange() {
	for _, loop := range c.loops {
		if c.hasShare && !loop.hasShare && len(c.loops) > 1 {
			loop.next, loop.lastTurn = 0, 0
		}
		loop.hasShare = c.hasShare
	}
	c.order = slices.Clone(c.loops)
	if c.id != nil {
		slices.SortStableFunc(c.order, func(a, b *sectionLoop) int {
			return cmp.Or(cmp.Compare(min(b.next, 1), min(a.next, 1)), cmp.Compare(a.lastTurn, b.lastTurn))
		})
	}
}

// resume returns the turn of the loop that the old client was sending.
func (c *client) resume(old *client) int {
	turns := make(map[*cursor]int, len(c.loops))
	for turn, loop := range c.loops {
		turns[loop.cursor] = turn
	}
	if turn, ok := turns[old.loops[old.turn].cursor]; ok {
		return turn
	}
	// That loop has changed or gone. If it had begun, the turn moves on, so that
	// a file that changes all the time cannot starve the others.
	return (old.turn + min(old.loops[old.turn].next, 1)) % len(c.loops)
}

// beginCycle starts counting down until every section has been sent once more.
func (s *scheduler) beginCycle() {
	s.unsent = 0
	add := func(loop *sectionLoop) {
		loop.unsent = loop.count
		s.unsent += loop.count
	}
	for _, p := range s.periodic {
		add(p.sectionLoop)
	}
	for _, c := range s.clients {
		for _, loop := range c.loops {
			add(loop)
		}
	}
}

func (s *scheduler) next(now time.Duration) tsmux.Section {
	if s.nextPlan != nil {
		s.applyPlan(s.nextPlan)
	}
	if s.unsent == 0 {
		s.cycles++
		s.beginCycle()
	}
	c := s.nextClient(now)
	due := slices.IndexFunc(s.periodic, func(p periodicLoop) bool { return p.sendNow || p.next > 0 || now >= p.started+p.period })
	if due >= 0 && (c == nil || s.periodicLead < maxPeriodicLead) {
		p := s.periodic[due]
		if p.next == 0 {
			p.started, p.sendNow = now, false
		}
		section := s.nextOf(p.sectionLoop)
		s.periodicLead = min(s.periodicLead+len(section), 2*maxPeriodicLead)
		return section
	}
	if c == nil {
		return nil
	}
	loop := c.current()
	section := s.nextOf(loop)
	if loop.next == 0 && c.follows == nil {
		s.endTurn(c)
	}
	c.pass += float64(len(section)) / c.tickets
	s.periodicLead = max(s.periodicLead-len(section), 0)
	return section
}

func (s *scheduler) endTurn(c *client) {
	loop := c.current()
	s.turns++
	loop.lastTurn, c.turn = s.turns, (c.turn+1)%len(c.order)
	if loop.isStreamed() || c.order[(c.turn+1)%len(c.order)].isStreamed() {
		s.loadAhead()
	}
}

// nextClient returns the client with the lowest pass that can send. One that cannot earns no credit meanwhile.
func (s *scheduler) nextClient(now time.Duration) (next *client) {
	for _, c := range s.clients {
		if (next == nil || c.pass < next.pass) && s.canSend(c, now) {
			next = c
		}
	}
	for i := 0; next != nil && i < len(s.clients); i++ {
		s.clients[i].pass = max(s.clients[i].pass, next.pass)
	}
	return next
}

func (s *scheduler) lowestPass() (lowest *client) {
	for _, c := range s.clients {
		if lowest == nil || c.pass < lowest.pass {
			lowest = c
		}
	}
	return lowest
}

// nextOf returns a loop's next section, which is valid until the next call.
func (s *scheduler) nextOf(loop *sectionLoop) tsmux.Section {
	section := loop.section(s.buffer[:0], s.scratch[:], loop.next)
	loop.next = (loop.next + 1) % loop.count
	if loop.unsent > 0 {
		loop.unsent--
		s.unsent--
	}
	return tsmux.Section(section)
}
