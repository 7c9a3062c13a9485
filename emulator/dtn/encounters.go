package dtn

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"

	"github.com/oddci/oddci/backend/serendipity/contactnet"
)

// maxPairLegs bounds the work of finding one run's contacts to about a second.
const maxPairLegs = 50_000_000

// leg is a time of steady motion. At second t of it, a node is at origin + t·velocity.
type leg struct {
	until            float64
	origin, velocity point
}

// movingContacts returns the contacts of the scenario's moving nodes up to a
// horizon. They are exact: no clock ticks, so no short contact is missed.
func (s *Scenario) movingContacts(seed uint64, horizon time.Duration) ([]contactnet.Contact, error) {
	ground := newArea(s.Side, s.Speed, rand.New(rand.NewPCG(seed, areaStream)))
	paths := make([][]leg, s.Nodes)
	for node := range paths {
		// With a stream each, nodes move alike whatever the horizon.
		trips := ground.tour(s.Mobility, rand.New(rand.NewPCG(seed, firstNodeStream+uint64(node))))
		paths[node] = travel(trips, s.Speed, horizon.Seconds(), maxPairLegs/max(s.Nodes*s.Nodes, 100))
		if paths[node] == nil {
			return nil, fmt.Errorf("%w %d nodes at %g m/s for the %v that one node would need: give fewer nodes, less speed or less work",
				ErrScenario, s.Nodes, s.Speed, horizon.Round(time.Second))
		}
	}
	var contacts []contactnet.Contact
	for a := range paths {
		for b := range a {
			contacts = appendContacts(contacts, a, b, paths, s.Radius)
		}
	}
	return contacts, nil
}

// travel follows a tour for some seconds. It returns nil if that takes too many legs.
func travel(trips tour, speed, seconds float64, maxLegs int) []leg {
	var path []leg
	var at point
	clock := 0.0
	for place, rest := range trips {
		if speed == 0 {
			return []leg{{seconds, place, 0}}
		}
		if duration := cmplx.Abs(place-at) / speed; path != nil && duration > 0 {
			velocity := (place - at) / complex(duration, 0)
			path = append(path, leg{clock + duration, at - velocity*complex(clock, 0), velocity})
			clock += duration
		}
		at = place
		if rest > 0 || path == nil {
			clock += rest
			path = append(path, leg{clock, place, 0})
		}
		if clock >= seconds {
			break
		}
		if len(path) > maxLegs {
			return nil
		}
	}
	for i := range path {
		path[i].until = min(path[i].until, seconds)
	}
	return path
}

func appendContacts(contacts []contactnet.Contact, a, b int, paths [][]leg, radius float64) []contactnet.Contact {
	first, second, from := paths[a], paths[b], 0.0
	for len(first) > 0 && len(second) > 0 {
		until := min(first[0].until, second[0].until)
		enter, leave := inRange(first[0].origin-second[0].origin, first[0].velocity-second[0].velocity, radius)
		if start, end := max(enter, from), min(leave, until); start < end {
			contacts = append(contacts, contactnet.Contact{A: a, B: b, Start: seconds(start), End: seconds(end)})
		}
		from = until
		if first[0].until == until {
			first = first[1:]
		} else {
			second = second[1:]
		}
	}
	return contacts
}

// inRange solves |offset + t·velocity| ≤ radius for t.
func inRange(offset, velocity point, radius float64) (enter, leave float64) {
	const still = 1e-12 // (m/s)²; less is rounding between nodes that move alike
	dot := func(p, q point) float64 { return real(p)*real(q) + imag(p)*imag(q) }
	squaredSpeed := dot(velocity, velocity)
	if squaredSpeed < still {
		if cmplx.Abs(offset) < radius {
			return 0, math.Inf(1)
		}
		return 0, 0
	}
	closest := -dot(offset, velocity) / squaredSpeed
	gap := offset + velocity*complex(closest, 0)
	half := math.Sqrt(max(radius*radius-dot(gap, gap), 0) / squaredSpeed)
	return closest - half, closest + half
}

func seconds(s float64) time.Duration { return time.Duration(math.Round(s * float64(time.Second))) }
