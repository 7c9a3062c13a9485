package inspect

import (
	"errors"
	"io"
	"math"
	"time"

	"github.com/oddci/oddci/tsmux"
)

// Options says how much to read, and by which rules to judge it.
type Options struct {
	Rules
	// For, if set, stops after so much stream time.
	For time.Duration
	// Rate, if set, times the stream at so many bit/s, in place of its PCRs.
	Rate int64
	// Live adds the check that the input never falls silent, by the wall clock.
	Live bool
}

// Stream reads a stream to its end, and reports on it.
func Stream(input io.Reader, options Options) (Report, error) {
	a, timed := NewAnalyser(options.Rules), newTimedReader(input)
	replay := tsmux.NewReplay(timed, tsmux.ReplayConfig{Rate: options.Rate})
	for options.For == 0 || a.now < options.For {
		p, err := replay.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Report{}, err
		}
		a.Feed(p, replay.Now())
	}
	r := a.finish(replay.Stats())
	if options.Live {
		r.Checks = append(options.Select(timed.check(options.For, a.now)), r.Checks...)
	}
	return r, nil
}

func (a *Analyser) finish(framing tsmux.ReaderStats) Report {
	r := Report{
		PacketSize: framing.PacketSize, Packets: a.packets, SkippedBytes: framing.SkippedBytes,
		Seconds: a.now.Round(time.Microsecond).Seconds(), Bitrate: a.bitrate(a.packets),
		Events: a.events, EventsOmitted: a.eventsOmitted, Carousels: []Carousel{},
	}
	nit := a.si.decodeNIT()
	a.si.isdb = a.isISDB() || isISDBNetwork(nit)
	r.Network, r.Clock = a.si.network(nit), a.si.clock()
	r.Programs = a.programs()
	r.PIDs = a.pids(r.Programs)
	r.Applications = a.applications.list(a.si.isdb)
	a.carousels.end()
	listings := a.carousels.listings()
	for _, listing := range listings {
		r.Carousels = append(r.Carousels, summarise(listing))
	}
	nameEvents(r.Events, listings, r.Programs)
	r.Checks = a.rules.Select(a.checks(framing)...)
	return r
}

func (a *Analyser) bitrate(packets int64) int64 {
	if a.now == 0 {
		return 0
	}
	return int64(math.Round(float64(packets) * tsmux.PacketBits / a.now.Seconds()))
}
