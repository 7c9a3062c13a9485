package controller

import "github.com/oddci/oddci/box"

// Census sums up the audience of all cells, by the boxes' own heartbeats.
type Census struct {
	Audience        int     `json:"audience"`
	Emulated        int     `json:"emulated"` // of the audience
	Idle            int     `json:"idle"`
	Loading         int     `json:"loading"`
	Busy            int     `json:"busy"`
	Paused          int     `json:"paused"`
	Heartbeats      int64   `json:"heartbeats"`       // heard since the controller started
	IntervalSeconds float64 `json:"interval_seconds"` // between one box's heartbeats
	Settled         bool    `json:"settled"`          // until it is, the audience is still being counted
	Arriving        int     `json:"arriving"`         // the estimated size of a crowd that is tuning in, with those already counted

	// While the station is behind with its heartbeats, the counts are out of date and no box is woken.
	Behind            bool `json:"behind"`
	HeartbeatsWaiting int  `json:"heartbeats_waiting"`
	HeartbeatsDropped int  `json:"heartbeats_dropped"` // since the controller started
}

// Census returns the sums.
func (c *Controller) Census() Census {
	r := c.publisher.Lock()
	defer c.publisher.Unlock()
	r.Centre.Refresh()
	t := r.Centre.Totals()
	return Census{
		Audience: t.Audience, Emulated: t.Emulated, Heartbeats: t.Heartbeats, IntervalSeconds: t.Pace.Interval.Seconds(), Settled: t.Settled,
		Arriving: t.Arriving, Behind: t.Behind, HeartbeatsWaiting: t.Waiting, HeartbeatsDropped: t.Dropped,
		Idle: t.ByState[box.Idle], Loading: t.ByState[box.Loading], Busy: t.ByState[box.Busy], Paused: t.ByState[box.Paused],
	}
}
