package census

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// ReportEvery is the longest that a cell is silent.
	ReportEvery = 500 * time.Millisecond
	// Changes are reported sooner.
	reportChangesEvery = 100 * time.Millisecond
	maxMembersInReport = 16_384
)

// Report is how a cell stands. But for the changes of members, only the newest counts.
type Report struct {
	Boot      uint64   `json:"boot"`
	Addresses []string `json:"addresses"`
	Run       uint64   `json:"run"` // these three are of the last directive
	Version   uint64   `json:"version"`
	Census    uint64   `json:"census"`

	Totals
	Changes uint64  `json:"changes"` // rises when boxes change in a way that the bounds did not ask for
	Parts   []Part  `json:"parts,omitempty"`
	Answer  *Answer `json:"answer,omitempty"`
}

// Totals sums up a census.
type Totals struct {
	Audience   int                 `json:"audience"`
	Emulated   int                 `json:"emulated,omitempty"`
	ByState    [box.Paused + 1]int `json:"by_state"`
	Channels   []Channel           `json:"channels"`
	Heartbeats int64               `json:"heartbeats"`
	Load       float64             `json:"load"` // the share of its heartbeat rate that it hears
	Pace       wire.Pace           `json:"pace"` // that it can keep up with

	Settled  bool `json:"settled"`            // its boxes have been counted, and are not growing fast
	Arriving int  `json:"arriving,omitempty"` // the estimated size of a crowd that is tuning in, with those already heard

	CaughtUp bool `json:"caught_up"`        // too few heartbeats wait to matter to a bound
	Behind   bool `json:"behind,omitempty"` // the sums are out of date
	Waiting  int  `json:"waiting,omitempty"`
	Dropped  int  `json:"dropped,omitempty"`
}

// Channel counts the boxes that last heard the broadcast on one multiplex.
type Channel struct {
	Boxes    int `json:"boxes"`
	NoSignal int `json:"no_signal,omitempty"` // of those
}

// Counts are an instance's boxes.
type Counts struct {
	Selected  int `json:"selected,omitempty"` // due to answer the wakeup
	Loading   int `json:"loading,omitempty"`
	Busy      int `json:"busy,omitempty"`
	Leaving   int `json:"leaving,omitempty"`
	Suitable  int `json:"suitable,omitempty"`  // of the audience, whatever they are doing
	Available int `json:"available,omitempty"` // those of them that are idle
}

// Part is a cell's part of an instance.
type Part struct {
	Instance uuid.UUID `json:"instance"`
	Counts

	Watch   uint64   `json:"watch,omitempty"`
	Earlier int      `json:"earlier,omitempty"` // changes that this watch has reported, so that a loss shows
	Members []Member `json:"members,omitempty"`
	More    bool     `json:"more,omitempty"` // changes wait for the next report
}

// Member says that a box is busy in an instance or, without attributes, that it has left.
type Member struct {
	Box        box.ID `json:"box"`
	Attributes []byte `json:"attributes,omitempty"` // from [wire.AppendAttributes]
}

type lastReport struct {
	at       time.Time
	settled  bool
	outdated bool
}

// ReportDue reports whether a cell should send its report now, beside the one that follows each directive.
func (c *Census) ReportDue() bool {
	since := c.now.Sub(c.last.at)
	return since >= ReportEvery || since >= reportChangesEvery && (c.last.outdated || c.last.settled != c.settled()) ||
		slices.ContainsFunc(c.instances, func(in *instance) bool { return len(in.unreported) > 0 })
}

// Report returns the sums. An answer or a change of members is in one report only.
func (c *Census) Report() *Report {
	settled, b := c.settled(), &c.backlog
	c.counted = c.counted || settled && (len(c.boxes) > 0 || c.expected == 0)
	c.updateReportsDue()
	r := &Report{
		Boot: c.config.Boot, Addresses: c.config.Addresses, Run: c.run, Version: c.version, Census: c.id, Changes: c.changes, Answer: c.answer,
		Totals: Totals{
			Audience: len(c.boxes), Emulated: c.emulated, ByState: c.byState, Channels: slices.Clone(c.channels), Heartbeats: c.heartbeats,
			Load: c.heardPerSecond() / c.config.HeartbeatRate, Pace: c.wantedPace(len(c.boxes)), Settled: settled, Arriving: int(c.crowd.estimate().boxes),
			CaughtUp: c.caughtUp(), Behind: b.behind, Waiting: b.waiting, Dropped: b.dropped,
		},
		Parts: make([]Part, len(c.instances)),
	}
	room := maxMembersInReport
	for i, in := range c.instances {
		n := min(len(in.unreported), room)
		r.Parts[i] = Part{
			Instance: in.order.Instance, Counts: Counts{in.selected, in.loading, in.busy, in.leaving, in.suitable, in.available},
			Watch: in.order.Watch, Earlier: in.reported, Members: in.unreported[:n:n], More: n < len(in.unreported),
		}
		in.unreported, in.reported, room = in.unreported[n:], in.reported+n, room-n
	}
	c.answer, c.last = nil, lastReport{at: c.now, settled: settled}
	return r
}
