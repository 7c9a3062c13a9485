package tsmux

const (
	// A burst stretches the gaps between the input's PCRs, so the remultiplexer adds its own,
	// for as long as the input has any.
	maxRemuxPCRGap PCR = 36 * PCRHz / 1000
	clockLifetime  PCR = 5 * PCRHz

	// Two clocks differ by at most 60 ppm, and a PCR may be 500 ns off.
	maxDrift     = 100e-6
	maxPCRJitter = 27
	// A larger step of a clock's offset is a jump of that clock.
	maxOffsetError PCR = PCRHz / 2
	// An unsteady clock is steered only once its mean error exceeds the tolerance, and then gently.
	offsetTolerance = PCRHz / 50
	errorAveraging  = 30 * PCRHz
	steeringTime    = 300 * PCRHz
)

// programClock gives the PCRs of one PID in a remultiplexed stream, as an offset from stream time.
//
// Stream time is interpolated between the PCRs of the first such PID. In a variable-rate input
// that misplaces the PCRs of the others by milliseconds. Their offset then comes from a
// phase-locked loop, which follows the clock's drift and not that jitter.
type programClock struct {
	pid     PID
	counter uint8
	sentAt  PCR

	running, unsteady bool
	offset            PCR
	seenAt            PCR
	drift             float64 // of the offset, per tick
	fraction          float64 // of a tick, which offset lacks
	meanError         float64
}

// observe takes a PCR of the input, and its stream time. exact says to adopt it as it is.
func (c *programClock) observe(pcr, at PCR, exact bool) {
	elapsed, step := float64(max(at-c.seenAt, 1)), pcr.Sub(at+c.offset)
	size := max(step, -step)
	c.seenAt = at
	switch {
	case !c.running || exact || size > maxOffsetError:
		c.running, c.offset, c.drift, c.meanError = true, pcr-at, 0, 0
	case !c.unsteady && float64(size) <= maxDrift*elapsed+maxPCRJitter:
		c.offset += step
		c.drift += (float64(step)/elapsed - c.drift) / 8
	default:
		if c.unsteady {
			advance := c.drift*elapsed + c.fraction
			c.offset, c.fraction = c.offset+PCR(advance), advance-float64(PCR(advance))
		}
		c.unsteady = true
		c.meanError += (float64(step) - c.meanError) * min(1, elapsed/errorAveraging)
		excess := c.meanError - min(max(c.meanError, -offsetTolerance), offsetTolerance)
		c.drift = min(max(excess/steeringTime, -maxDrift), maxDrift)
	}
}

func (c *programClock) isDue(now, input PCR) bool {
	return now-c.sentAt >= maxRemuxPCRGap && input-c.seenAt < clockLifetime
}

// stamp returns the PCR of a packet that leaves now.
func (c *programClock) stamp(now PCR) PCR {
	c.sentAt = now
	return now + c.offset + PCR(c.drift*float64(now-c.seenAt))
}
