package inspect

import (
	"encoding/hex"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

const (
	maxEvents = 10_000
	// A period forgets an AIT section or a DII that has been absent for this long.
	signallingLifetime = time.Minute
)

// Rules says how to judge a stream.
type Rules struct {
	// Profile, unless generic, adds its platform's checks.
	Profile carousel.Profile
	// DVB requires a NIT, an SDT, an EIT and a TDT, and lets third priority checks fail.
	DVB bool
	// Ignore holds the ids of checks to leave out.
	Ignore []string
}

// Analyser follows one stream. It reads no clock, and its memory does not grow with the stream's length.
// Its checks cover the present period, which is the whole stream unless [Analyser.EndPeriod] is called.
type Analyser struct {
	rules        Rules
	monitor      *tr101290.Monitor
	now          time.Duration
	packets      int64
	si           serviceInformation
	tables       map[tsmux.PID]string // the name of the last table on each PID
	applications applications
	carousels    carousels
	// eventReader selects no carousel, so it reports the events of every program.
	eventReader   *carousel.Receiver
	events        []Event
	eventsOmitted int
	earlier       totals
	onAir         map[component]content // at the end of the last period
	firstListed   map[tsmux.PID]bool
}

// totals are the running counts at the start of the period.
type totals struct {
	framing   tsmux.ReaderStats
	crcErrors [tsmux.PIDNull]int64
}

// NewAnalyser returns an analyser that waits for packets.
func NewAnalyser(rules Rules) *Analyser {
	a := &Analyser{rules: rules, tables: map[tsmux.PID]string{}, applications: applications{}, events: []Event{}, onAir: map[component]content{}}
	a.si.services = map[uint16]*serviceTables{}
	a.monitor = tr101290.NewMonitor(a.handleSection)
	a.eventReader = carousel.NewReceiver(carousel.ReceiverConfig{OnEvent: a.handleEvent, EventsByData: true})
	return a
}

// Feed takes the next packet and its time, which stays 0 if the stream has no clock.
func (a *Analyser) Feed(p *tsmux.Packet, now time.Duration) {
	a.now = now
	a.packets++
	a.monitor.Feed(p, now)
}

// Stats returns the counts of a PID since the stream began.
func (a *Analyser) Stats(pid tsmux.PID) tr101290.PIDStats { return a.monitor.Stats(pid) }

func (a *Analyser) handleSection(pid tsmux.PID, section tsmux.Section) {
	if !section.Current() {
		return
	}
	a.si.handle(pid, section)
	if !section.Long() {
		return
	}
	a.tables[pid] = label.Table(section.TableID())
	switch section.TableID() {
	case tsmux.TableAIT:
		a.applications.handle(pid, section, a.now)
	case dsmcc.TableEvent:
		a.eventReader.FeedSection(pid, section)
	case tsmux.TablePMT, dsmcc.TableControl, dsmcc.TableData:
		a.carousels.handle(pid, section, a.now, a.monitor)
	}
}

func (a *Analyser) handleEvent(e carousel.Event) {
	if len(a.events) == maxEvents {
		a.eventsOmitted++
		return
	}
	a.events = append(a.events, Event{
		PID: e.PID, ID: e.ID, Version: e.Version, Data: hex.EncodeToString(e.Data), Seconds: a.now.Round(time.Millisecond).Seconds(),
	})
}

// checks judges the period. framing holds the reader's counts since the stream began.
func (a *Analyser) checks(framing tsmux.ReaderStats) []tr101290.Check {
	framing.SyncLosses -= a.earlier.framing.SyncLosses
	framing.BadSyncBytes -= a.earlier.framing.BadSyncBytes
	third := a.monitor.ThirdPriority(a.rules.DVB)
	for i := range third {
		if third[i].Status == tr101290.Fail && !a.rules.DVB {
			third[i].Status = Warn
		}
	}
	programs := a.monitor.Programs()
	return slices.Concat(
		a.monitor.Checks(framing),
		third,
		[]tr101290.Check{
			a.checkDataCRCs(programs), a.applications.checkInterval(programs, a.rules.Profile, a.now),
			a.applications.checkConflicts(programs), a.checkStart(programs),
		},
		a.carousels.checkIntervals(programs, a.now),
		checkProfile(a.rules.Profile, a.carousels.listings(), a.applications.list(a.si.isdb)),
	)
}

// Select returns the checks that the rules do not ignore.
func (r Rules) Select(checks ...tr101290.Check) []tr101290.Check {
	return slices.DeleteFunc(checks, func(c tr101290.Check) bool { return slices.Contains(r.Ignore, c.ID) })
}

// EndPeriod returns the checks of the period, and two more that fail where a carousel or an AIT has changed in it.
// It starts the next period. framing holds the reader's counts since the stream began.
func (a *Analyser) EndPeriod(framing tsmux.ReaderStats) []tr101290.Check {
	programs := a.monitor.Programs()
	a.recordFirstListed(programs)
	a.carousels.dropWithdrawn(programs, a.now)
	checks := a.rules.Select(append(a.checks(framing), a.changes()...)...)

	a.monitor.StartPeriod()
	a.applications.startPeriod(programs, a.now)
	a.carousels.startPeriod()
	a.events = a.events[:0]
	a.earlier.framing = framing
	for pid := range tsmux.PIDNull {
		a.earlier.crcErrors[pid] = a.monitor.Stats(pid).CRCErrors
	}
	return checks
}

// CheckIDs returns the id of every check.
func CheckIDs() []string {
	ids := []string{CheckInput}
	for _, c := range NewAnalyser(Rules{Profile: carousel.HbbTV}).EndPeriod(tsmux.ReaderStats{}) {
		ids = append(ids, c.ID)
	}
	return ids
}
