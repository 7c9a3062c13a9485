package inspect

import (
	"fmt"
	"io"
	"time"

	"github.com/oddci/oddci/tsmux/tr101290"
)

// CheckInput is the id of the check that a live input keeps delivering.
const CheckInput = "input"

const (
	// SilenceLimit is how long a live input may deliver nothing.
	SilenceLimit = time.Second
	// ConnectTime is how much longer its first packet may take.
	ConnectTime = 2 * time.Second
)

// timedReader measures by the wall clock how long an input keeps its reader waiting.
// A stream's own clock cannot show that, because it stops with the stream.
type timedReader struct {
	input              io.Reader
	opened             time.Time
	started            bool
	firstWait          time.Duration
	longest, longestAt time.Duration
}

func newTimedReader(input io.Reader) *timedReader {
	return &timedReader{input: input, opened: time.Now()}
}

func (r *timedReader) Read(b []byte) (int, error) {
	asked := time.Now()
	n, err := r.input.Read(b)
	switch waited := time.Since(asked); {
	case !r.started:
		r.started, r.firstWait = true, waited
	case waited > r.longest:
		r.longest, r.longestAt = waited, asked.Sub(r.opened)
	}
	return n, err
}

// check judges an input that has given so much stream time. If it was to be read for a
// planned time, a late start and an early end count too.
func (r *timedReader) check(planned, streamTime time.Duration) tr101290.Check {
	c := tr101290.Check{
		ID: CheckInput, Name: "Input present", Limit: tr101290.Milliseconds(SilenceLimit), Unit: "ms", Status: tr101290.Pass,
	}
	lasted := max(time.Since(r.opened), streamTime)
	silence := r.longest
	switch round := func(d time.Duration) time.Duration { return d.Round(10 * time.Millisecond) }; {
	case silence > SilenceLimit:
		c.AddFault("", fmt.Sprintf("nothing came for %v, from %v on", round(silence), round(r.longestAt)))
	case planned-lasted > SilenceLimit:
		silence = planned - lasted
		c.AddFault("", fmt.Sprintf("it ended after %v of %v", round(lasted), planned))
	case planned > 0 && r.firstWait > ConnectTime+SilenceLimit:
		silence = r.firstWait
		c.AddFault("", fmt.Sprintf("nothing came for the first %v", round(silence)))
	}
	c.Measured = tr101290.Milliseconds(silence)
	return c
}
