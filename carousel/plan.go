package carousel

import (
	"cmp"
	"slices"
	"time"

	"github.com/oddci/oddci/tsmux"
)

const (
	signallingInterval = 500 * time.Millisecond
	// Parity is of use only once its blocks are in, so its description can wait longer.
	groupInterval = time.Second
	// Directories repeat four times per round of the fastest lane, within these bounds.
	slowestDirectories = 3 * time.Second

	// The most that each may take of the rate, however often it would like to repeat.
	signallingLoad = 0.05
	directoryLoad  = 0.02
	timedLoad      = 0.5

	// Files without a share get at least this much together, and none with a share gets less.
	leastCommonShare = 0.01
	leastShare       = 0.001

	// The multiplexer's tables delay a section by a few packets.
	muxJitter = 5 * time.Millisecond
)

// plan divides one PID's rate.
type plan struct {
	pace   pace
	timers []timer
	lanes  []*lane
	ahead  float64 // the bytes of the timers so far, which go before any further one
}

// repeat adds a timer, less urgent than the earlier ones. It fires early by
// what may be in its way, and late if the reel would exceed its load.
func (p *plan) repeat(r *reel, interval time.Duration, load float64) {
	delay := p.pace.time(p.ahead+tsmux.MaxSectionSize) + muxJitter
	period := max(interval-delay, interval/2, p.pace.time(float64(r.size)/load))
	p.timers = append(p.timers, timer{r, period, period + delay})
	p.ahead += float64(r.size)
}

// share gives each reel with a share a lane, and the others a common one.
func (p *plan) share(reels []*reel, shares map[*reel]float64) {
	common := &lane{weight: 1}
	var total float64
	for _, r := range reels {
		if share := shares[r]; share > 0 {
			p.lanes = append(p.lanes, &lane{name: r.place, reels: []*reel{r}, weight: max(share, leastShare)})
			total += share
		} else {
			common.reels = append(common.reels, r)
		}
	}
	if len(common.reels) > 0 {
		common.weight = max(1-total, leastCommonShare*max(total, 1))
		p.lanes = slices.Insert(p.lanes, 0, common)
	}
}

// rounds returns how long each lane takes to go round.
func (p *plan) rounds() []time.Duration {
	left, weights := 1.0, 0.0
	for _, t := range p.timers {
		left -= float64(p.pace.time(float64(t.size))) / float64(t.period)
	}
	for _, l := range p.lanes {
		weights += l.weight
	}
	rounds := make([]time.Duration, len(p.lanes))
	for i, l := range p.lanes {
		rounds[i] = p.pace.time(sizeOf(l.reels) * weights / l.weight / max(left, 1-timedLoad))
	}
	return rounds
}

// planData orders the carousel's own PID. listing holds the DSI and the DIIs,
// and directories is a second reel of those that have no timer of their own.
func (e *edition) planData(rate int64, shares map[string]float64, listing, directories *reel) *plan {
	p := &plan{pace: pace(rate)}
	var timed []*module
	var reels []*reel
	byReel := map[*reel]float64{}
	for _, m := range e.modules {
		if m.class.interval > 0 {
			timed = append(timed, m)
		} else {
			reels, byReel[m.reel] = append(reels, m.reel), m.share(shares)
		}
	}
	p.share(reels, byReel)
	rounds := p.rounds()
	if len(rounds) == 0 {
		rounds = append(rounds, signallingInterval)
	}

	// A short cycle has its signalling every time.
	p.repeat(listing, min(signallingInterval, slices.Max(rounds)), signallingLoad)
	slices.SortStableFunc(timed, func(a, b *module) int { return cmp.Compare(a.class.interval, b.class.interval) })
	var load float64
	for _, m := range timed {
		load += float64(p.pace.time(float64(m.reel.size))) / float64(m.class.interval)
	}
	// Timers that ask for too much all slow down alike.
	stretch := max(1, load/(timedLoad-signallingLoad-directoryLoad))
	for _, m := range timed {
		p.repeat(m.reel, seconds(m.class.interval.Seconds()*stretch), timedLoad)
	}
	if directories != nil {
		interval := min(max(slices.Min(rounds)/4, signallingInterval), slowestDirectories)
		if max(interval, p.pace.time(float64(directories.size)/directoryLoad)) < slices.Max(rounds) {
			p.repeat(directories, interval, directoryLoad)
		}
	}
	return p
}

func (m *module) share(shares map[string]float64) float64 {
	if !m.class.alone {
		return 0
	}
	return shares[m.objects[0].Path]
}

// planParity orders the parity PID, with the same shares as the data.
func (e *edition) planParity(rate int64, shares map[string]float64, listing *reel) *plan {
	p := &plan{pace: pace(rate)}
	var reels []*reel
	byReel := map[*reel]float64{}
	for _, g := range e.groups {
		reels, byReel[g.reel] = append(reels, g.reel), g.first.share(shares)
	}
	p.share(reels, byReel)
	p.repeat(listing, groupInterval, signallingLoad)
	return p
}
