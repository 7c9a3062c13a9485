package dtn

import (
	"iter"
	"math"
	"math/cmplx"
	"math/rand/v2"
)

// Mobility names a model of how nodes move.
type Mobility string

// The mobility models.
const (
	RandomWaypoint Mobility = "rwp"
	LevyWalk       Mobility = "levy"
	Communities    Mobility = "tvcm"
	Manhattan      Mobility = "manhattan"
)

// Mobilities lists the models.
func Mobilities() []Mobility { return []Mobility{RandomWaypoint, LevyWalk, Communities, Manhattan} }

// point is a place, or a velocity, as x + yi.
type point = complex128

// A tour yields, without end, the places that a node goes to in straight lines,
// each with the seconds that it rests there. The first is where it starts.
type tour = iter.Seq2[point, float64]

// area is the square of one run, with what its nodes have in common.
type area struct {
	side, speed float64
	communities [5]point // their lower corners
}

const (
	communityShare = 0.2  // of the area's side
	homeBias       = 0.8  // the share of trips that end in the node's community
	communityTime  = 1800 // seconds after which every node changes community
	longestRest    = 50   // seconds
)

func newArea(side, speed float64, random *rand.Rand) *area {
	a := &area{side: side, speed: speed}
	for i := range a.communities {
		a.communities[i] = inSquare(side*(1-communityShare), random)
	}
	return a
}

func inSquare(side float64, random *rand.Rand) point {
	return complex(side*random.Float64(), side*random.Float64())
}

func (a *area) contains(p point) bool {
	return min(real(p), imag(p)) >= 0 && max(real(p), imag(p)) <= a.side
}

func (a *area) tour(model Mobility, random *rand.Rand) tour {
	switch model {
	case LevyWalk:
		return a.levyWalk(random)
	case Communities:
		return a.communityTrips(random)
	case Manhattan:
		return a.streets(random)
	default:
		return func(yield func(point, float64) bool) {
			for yield(inSquare(a.side, random), 0) {
			}
		}
	}
}

// levyWalk makes many short flights and rests, and a few very long ones.
func (a *area) levyWalk(random *rand.Rand) tour {
	// A power law of exponent 1, truncated at both ends.
	heavyTail := func(least, most float64) float64 { return 1 / (1/least - random.Float64()*(1/least-1/most)) }
	return func(yield func(point, float64) bool) {
		for at := inSquare(a.side, random); yield(at, heavyTail(1, 1000)); {
			for from := at; at == from || !a.contains(at); {
				at = from + cmplx.Rect(heavyTail(a.side/100, a.side), 2*math.Pi*random.Float64())
			}
		}
	}
}

// communityTrips keeps a node mostly in one of its two communities, which take
// turns, and lets it roam now and then.
func (a *area) communityTrips(random *rand.Rand) tour {
	homes := [2]point{a.communities[random.IntN(len(a.communities))], a.communities[random.IntN(len(a.communities))]}
	destination := func(clock float64) point {
		if random.Float64() >= homeBias {
			return inSquare(a.side, random)
		}
		return homes[int(clock/communityTime)%2] + inSquare(a.side*communityShare, random)
	}
	return func(yield func(point, float64) bool) {
		for at, clock := destination(0), 0.0; ; {
			rest := longestRest * random.Float64()
			if !yield(at, rest) {
				return
			}
			next := destination(clock + rest)
			at, clock = next, clock+rest+cmplx.Abs(next-at)/a.speed
		}
	}
}

// streets drives on three streets each way. At a crossing a node goes straight
// on half the time, and at the area's edge it turns round.
func (a *area) streets(random *rand.Rand) tour {
	const edge = 2 // in blocks from the centre
	place := func(p point) point { return (p + complex(edge, edge)) * complex(a.side/(2*edge), 0) }
	return func(yield func(point, float64) bool) {
		heading := [4]point{1, 1i, -1, -1i}[random.IntN(4)]
		corner := heading * complex(float64(random.IntN(2*edge)-edge+1), float64(random.IntN(3)-1))
		if !yield(place(corner-heading*complex(random.Float64(), 0)), 0) {
			return
		}
		for ; yield(place(corner), 0); corner += heading {
			if max(math.Abs(real(corner)), math.Abs(imag(corner))) == edge {
				heading = -heading
			} else {
				heading *= [4]point{1, 1, 1i, -1i}[random.IntN(4)]
			}
		}
	}
}
