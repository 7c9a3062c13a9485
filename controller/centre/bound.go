package centre

import (
	"cmp"
	"math"
	"slices"

	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

// A bound is the rank with a given number of boxes below it, over all cells. The search is Floyd
// and Rivest's selection: cells send a sample of their ranks in a window, and the centre narrows
// that to where the bound almost surely lies, until the cells can send all that are inside. It
// assumes nothing about how ranks are spread, which earlier wakeups and a scale make uneven.
const (
	samplesOfAll = 8192
	minSamples   = 256 // from one cell
	deviations   = 3
	// Three rounds find a bound among a hundred million. Should the cells' answers not add up, an estimate has to do.
	maxRounds = 12
)

func sampleLimit(cells int) int { return max(samplesOfAll/max(cells, 1), minSamples) }

type sampled struct {
	rank   wire.Rank
	weight float64 // how many boxes it stands for
}

// narrow returns the next window for the highest bound that has only count boxes below it.
// Once that is found, it is the window's low end.
func narrow(low, high wire.Rank, count int, answers []*census.Answer, lastRound bool) (nextLow, nextHigh wire.Rank, found bool) {
	var samples []sampled
	inside, heaviest := 0, 1.0
	for _, answer := range answers {
		count, inside = count-answer.Below, inside+answer.Inside
		weight := float64(answer.Inside) / float64(max(len(answer.Ranks), 1))
		heaviest = max(heaviest, weight)
		for _, rank := range answer.Ranks {
			samples = append(samples, sampled{rank, weight})
		}
	}
	switch { // the boxes may have changed since the last round
	case count < 0 && lastRound:
		return low, high, true
	case count < 0:
		return wire.Rank{}, low, false
	case count >= inside:
		return high, wire.AnyRank, high == wire.AnyRank || lastRound
	}
	slices.SortFunc(samples, func(a, b sampled) int {
		return cmp.Or(cmp.Compare(a.rank.Strength, b.rank.Strength), cmp.Compare(a.rank.Ticket, b.rank.Ticket))
	})
	rankAt := func(position float64) wire.Rank {
		if position < 0 {
			return low
		}
		for _, s := range samples {
			if position -= s.weight; position < 0 {
				return s.rank
			}
		}
		return high
	}
	k := float64(count)
	if len(samples) == inside || lastRound {
		return rankAt(k), high, true
	}
	margin := deviations * (math.Sqrt(heaviest*k*(1-k/float64(inside))) + 2*heaviest)
	return rankAt(k - margin), rankAt(k + margin), false
}
