package inspect

import (
	"encoding/hex"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

const maxEvents = 10_000

// Options says how much to read, and by which rules to judge it.
type Options struct {
	// For, if set, stops after so much stream time.
	For time.Duration
	// Rate, if set, times the stream at so many bit/s, in place of its PCRs.
	Rate int64
	// Profile, unless generic, adds its platform's checks.
	Profile carousel.Profile
}

type inspector struct {
	monitor      *tr101290.Monitor
	now          time.Duration
	si           serviceInformation
	tables       map[tsmux.PID]string // the name of the last table on each PID
	applications applications
	carousels    carousels
	// eventReader selects no carousel, so it reports the events of every program.
	eventReader *carousel.Receiver
	report      Report
}

func newInspector() *inspector {
	in := &inspector{tables: map[tsmux.PID]string{}, applications: applications{}}
	in.si.services = map[uint16]*serviceTables{}
	in.monitor = tr101290.NewMonitor(in.handleSection)
	in.eventReader = carousel.NewReceiver(carousel.ReceiverConfig{OnEvent: in.handleEvent, EventsByData: true})
	in.report.Events = []Event{}
	return in
}

// Stream reads a stream to its end, and reports on it.
func Stream(input io.Reader, options Options) (Report, error) {
	in := newInspector()
	replay := tsmux.NewReplay(input, tsmux.ReplayConfig{Rate: options.Rate})
	for options.For == 0 || in.now < options.For {
		p, err := replay.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Report{}, err
		}
		in.now = replay.Now()
		in.report.Packets++
		in.monitor.Feed(p, in.now)
	}
	return in.finish(replay.Stats(), options.Profile), nil
}

func (in *inspector) handleSection(pid tsmux.PID, section tsmux.Section) {
	if !section.Current() {
		return
	}
	in.si.handle(pid, section)
	if !section.Long() {
		return
	}
	in.tables[pid] = label.Table(section.TableID())
	switch section.TableID() {
	case tsmux.TableAIT:
		in.applications.handle(pid, section, in.now)
	case dsmcc.TableEvent:
		in.eventReader.FeedSection(pid, section)
	case tsmux.TablePMT, dsmcc.TableControl, dsmcc.TableData:
		in.carousels.handle(pid, section, in.now, in.monitor)
	}
}

func (in *inspector) handleEvent(e carousel.Event) {
	if len(in.report.Events) == maxEvents {
		in.report.EventsOmitted++
		return
	}
	in.report.Events = append(in.report.Events, Event{
		PID: e.PID, ID: e.ID, Version: e.Version, Data: hex.EncodeToString(e.Data), Seconds: in.now.Round(time.Millisecond).Seconds(),
	})
}

func (in *inspector) finish(framing tsmux.ReaderStats, profile carousel.Profile) Report {
	r := in.report
	r.PacketSize, r.SkippedBytes = framing.PacketSize, framing.SkippedBytes
	r.Seconds, r.Bitrate = in.now.Round(time.Microsecond).Seconds(), in.bitrate(r.Packets)
	nit := in.si.decodeNIT()
	in.si.isdb = in.isISDB() || isISDBNetwork(nit)
	r.Network, r.Clock = in.si.network(nit), in.si.clock()
	r.Programs = in.programs()
	r.PIDs = in.pids(r.Programs)
	r.Applications = in.applications.list(in.si.isdb)
	listings := in.carousels.end()
	r.Carousels = []Carousel{}
	for _, listing := range listings {
		r.Carousels = append(r.Carousels, summarise(listing))
	}
	nameEvents(r.Events, listings, r.Programs)
	r.Checks = slices.Concat(
		in.monitor.Checks(framing),
		[]tr101290.Check{checkDataCRCs(r.PIDs), in.applications.checkInterval(in.monitor.Programs(), profile, in.now)},
		in.carousels.checkIntervals(),
		checkProfile(profile, listings, r.Applications),
	)
	return r
}

func (in *inspector) bitrate(packets int64) int64 {
	if in.now == 0 {
		return 0
	}
	return int64(math.Round(float64(packets) * tsmux.PacketBits / in.now.Seconds()))
}
