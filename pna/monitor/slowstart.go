package monitor

import "math"

// The window halves every 450 ms, as often as the control file repeats.
const slowStartTau = 450 / math.Ln2

// slowStart says when a newcomer first reports. The box reports at the rate of once per
// window, and the window keeps halving until it is down to the floor. So the first few of
// a crowd show the station its size in time to raise the floor. All times are in
// milliseconds from now.
type slowStart struct{ window, floor float64 }

// shareBy returns the share of such boxes that report within t.
func (s slowStart) shareBy(t float64) float64 {
	if s.window == s.floor { // as it is for most of a crowd's wait
		return t / s.floor
	}
	halving := min(t, s.floorAt())
	return slowStartTau/s.window*math.Expm1(halving/slowStartTau) + (t-halving)/s.floor
}

// timeOf is the inverse of shareBy.
func (s slowStart) timeOf(randomPart float64) float64 {
	if s.window == s.floor {
		return randomPart * s.floor
	}
	early := min(randomPart, slowStartTau/s.floor-slowStartTau/s.window)
	return slowStartTau*math.Log1p(early*s.window/slowStartTau) + (randomPart-early)*s.floor
}

func (s slowStart) floorAt() float64 { return slowStartTau * math.Log(s.window/s.floor) }
