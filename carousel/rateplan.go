package carousel

import (
	"cmp"
	"slices"
	"time"

	"github.com/oddci/oddci/tsmux"
)

const (
	signallingInterval = 500 * time.Millisecond
	// Parity is of use only once blocks have arrived, so group descriptions repeat less often.
	groupInterval = time.Second
	// Directories repeat four times per round of the fastest client, but no more often
	// than the signalling and no less often than this.
	maxDirectoryInterval = 3 * time.Second

	// The largest part of the rate that each kind of periodic loop may take.
	signallingLoad = 0.05
	directoryLoad  = 0.02
	periodicLoad   = 0.5

	// The fewest tickets of all files without a share together, and of one file with a share.
	minCommonShare = 0.01
	minShare       = 0.001

	// The multiplexer's tables delay a section by a few packets.
	muxJitter = 5 * time.Millisecond
)

// ratePlan divides one PID's rate among periodic loops and the stride scheduler's clients.
type ratePlan struct {
	rate          sectionRate
	periodic      []periodicLoop
	clients       []*client
	periodicBytes float64 // the periodic loops so far, which may delay the next one
}

// addPeriodic adds a periodic loop, at a lower priority than the earlier ones. Its period is
// the interval less the worst delay, or longer if the loop would exceed its load.
func (p *ratePlan) addPeriodic(loop *sectionLoop, interval time.Duration, load float64) {
	delay := p.rate.time(p.periodicBytes+tsmux.MaxSectionSize) + muxJitter
	period := max(interval-delay, interval/2, p.rate.time(float64(loop.size)/load))
	p.periodic = append(p.periodic, periodicLoop{loop, period, period + delay})
	p.periodicBytes += float64(loop.size)
}

// roundTimes returns how long each client takes to send all its loops once.
func (p *ratePlan) roundTimes() []time.Duration {
	left, tickets := 1.0, 0.0
	for _, periodic := range p.periodic {
		left -= float64(p.rate.time(float64(periodic.size))) / float64(periodic.period)
	}
	for _, c := range p.clients {
		tickets += c.tickets
	}
	rounds := make([]time.Duration, len(p.clients))
	for i, c := range p.clients {
		rounds[i] = p.rate.time(sizeOf(c.loops) * tickets / c.tickets / max(left, 1-periodicLoad))
	}
	return rounds
}

// planData plans the carousel's own PID. listing holds the DSI and the DIIs. directories
// is an extra copy of the directory modules that are not periodic themselves.
func (s *snapshot) planData(rate int64, clients []*client, listing, directories *sectionLoop) *ratePlan {
	p := &ratePlan{rate: sectionRate(rate), clients: clients}
	periodic := slices.DeleteFunc(slices.Clone(s.modules), func(m *module) bool { return m.class.interval == 0 })
	rounds := p.roundTimes()
	if len(rounds) == 0 {
		rounds = append(rounds, signallingInterval)
	}

	// If a round is shorter than the interval, the signalling repeats with each round.
	p.addPeriodic(listing, min(signallingInterval, slices.Max(rounds)), signallingLoad)
	slices.SortStableFunc(periodic, func(a, b *module) int { return cmp.Compare(a.class.interval, b.class.interval) })
	var load float64
	for _, m := range periodic {
		load += float64(p.rate.time(float64(m.loop.size))) / float64(m.class.interval)
	}
	// If the intervals need too much of the rate, all are stretched by one factor.
	stretch := max(1, load/(periodicLoad-signallingLoad-directoryLoad))
	for _, m := range periodic {
		p.addPeriodic(m.loop, seconds(m.class.interval.Seconds()*stretch), periodicLoad)
	}
	if directories != nil {
		interval := min(max(slices.Min(rounds)/4, signallingInterval), maxDirectoryInterval)
		if max(interval, p.rate.time(float64(directories.size)/directoryLoad)) < slices.Max(rounds) {
			p.addPeriodic(directories, interval, directoryLoad)
		}
	}
	return p
}

// planParity plans the parity PID, with a client for each of the data's.
func planParity(rate int64, clients []*client, listing *sectionLoop) *ratePlan {
	p := &ratePlan{rate: sectionRate(rate)}
	for _, data := range clients {
		c := &client{id: data.id, tickets: data.tickets}
		for _, loop := range data.loops {
			if loop.parity != nil {
				c.loops = append(c.loops, loop.parity)
			}
		}
		if slices.ContainsFunc(data.loops, (*sectionLoop).isStreamed) {
			c.follows, c.loops = data, nil
		}
		if c.follows != nil || len(c.loops) > 0 {
			p.clients = append(p.clients, c)
		}
	}
	p.addPeriodic(listing, groupInterval, signallingLoad)
	return p
}
