package playout

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// sharedPlan has a carousel on programs 1 and 3, and an application from the web on 2.
func sharedPlan(t *testing.T) Plan {
	plan := hbbtvPlan(t, writeTree(t.TempDir(), "index.html", "first"))
	web := hbbtv(3, "", 2)
	web.URL = "https://example.com/tv/"
	plan.File, plan.AIT, plan.Applications = "plan.yaml", tsmux.AITMerge, []Application{hbbtv(1, "apps", 1, 3), hbbtv(2, "apps", 3), web}
	plan.Applications[1].Control, plan.Carousels[0].Line = tsmux.ControlPresent, 4
	return plan
}

func pidsOf(pmt tsmux.PMT) (pids []tsmux.PID) {
	for _, c := range pmt.Components {
		pids = append(pids, c.PID)
	}
	return pids
}

func TestOnlyWhatDiffersGetsANewVersion(t *testing.T) {
	for name, want := range map[string]map[string][]uint8{
		"inserted": {"0x0102/02": {2, 3}, "0x1B59/74": {0, 1}},
		"alone":    {"0x0102/02": {0, 1}, "0x0105/74": {0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			plan := sharedPlan(t)
			r := newRig(t, plan, nil, Options{})
			if name == "inserted" {
				r = newRig(t, plan, newTelevision(1_000_000, 50_000), Options{})
			}
			r.record(3 * time.Second)
			stream := r.record(time.Second)
			check(r.apply(plan))
			stream = append(stream, r.record(time.Second)...)
			check(r.SetControl(1, 2, tsmux.ControlKill))
			stream = append(stream, r.record(time.Second)...)
			writeTree(plan.Carousels[0].Dir, "index.html", "second")
			plan.Applications[1].Control, plan.Carousels[0].Config.Bitrate = tsmux.ControlKill, 80_000
			check(r.apply(plan))
			stream = append(stream, r.record(2*time.Second)...)

			versions, _ := tablesOf(t, stream)
			for key, list := range versions {
				if len(list) == 1 {
					delete(versions, key)
				}
			}
			equal(t, want, versions)
			history, _ := states(stream, r.Status().Carousels[0].PID)
			equal(t, []string{"map[index.html:first]", "map[index.html:second]"}, history)
		})
	}
}

func TestABadPlanChangesNothing(t *testing.T) {
	r := newRig(t, sharedPlan(t), newTelevision(1_000_000, 50_000), Options{})
	r.record(3 * time.Second)
	stream := r.record(time.Second)
	for want, spoil := range map[string]func(*Plan){
		"line 4: too few null packets":                   func(p *Plan) { p.Carousels[0].Config.Bitrate = 5e6 },
		"line 4: PID 0x0201 is taken":                    func(p *Plan) { p.Carousels[0].Config.PID = 0x201 },
		"line 4: program 1 already uses component tag":   func(p *Plan) { p.Carousels[0].Config.ComponentTag = 0x0B },
		"line 4: program 1 already has a carousel":       func(p *Plan) { p.Carousels[0].Config.CarouselID = 1 },
		"line 4: reading the directory":                  func(p *Plan) { p.Carousels[0].Dir += "-gone" },
		"line 9: the input has no program 7":             func(p *Plan) { p.Applications[1].Programs = []uint16{7} },
		"line 9: no carousel is called":                  func(p *Plan) { p.Applications[1].Carousel = "ap" },
		"line 9: the application starts with \"x.html\"": func(p *Plan) { p.Applications[1].Entry = "x.html" },
		"line 9: program 3 has application 1":            func(p *Plan) { p.Applications[1].ID = 1 },
		"mux-rate cannot change on air":                  func(p *Plan) { p.MuxRate = 2e6 },
	} {
		plan := sharedPlan(t)
		plan.Applications[1].Line, plan.Applications[0].Name = 9, "Changed"
		spoil(&plan)
		if err := r.apply(plan); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		stream = append(stream, r.record(300*time.Millisecond)...)
	}
	versions, _ := tablesOf(t, stream)
	for key, list := range versions {
		if len(list) != 1 {
			t.Errorf("%s had the versions %v", key, list)
		}
	}
}

func TestALiveInputPassesUntilThereIsRoom(t *testing.T) {
	tv := newTelevision(1_000_000, 50_000)
	tv.fullUntil = 20 * time.Second
	r := newRig(t, sharedPlan(t), tv, Options{})
	if output := r.record(19 * time.Second); !bytes.Equal(output, r.input.Next(len(output))) {
		t.Error("the input did not pass unchanged")
	}
	equal(t, []string{alarmInsertion}, r.alarmNames())
	output := r.record(6 * time.Second)
	r.checkUntouched(t, output)
	history, _ := states(output, carousel.InsertedPID)
	equal(t, []string{"map[index.html:first]"}, history)
	equal(t, nil, r.alarmNames())
	tablesOf(t, output)
}

func TestTheBroadcastersStreamsStayLast(t *testing.T) {
	var log bytes.Buffer
	plan := sharedPlan(t)
	plan.Applications = append(plan.Applications, Application{Carousel: "apps", Programs: []uint16{1, 3}})
	r := newRig(t, plan, newTelevision(1_000_000, 50_000), Options{Log: zerolog.New(&log)})
	_, pmts := tablesOf(t, r.record(4*time.Second))
	equal(t, []tsmux.PID{firstVideo, 7003, 7000, theirData, theirAIT}, pidsOf(pmts[1]))
	equal(t, []tsmux.PID{firstVideo + 2, 7004, 7000, 7001}, pidsOf(pmts[3]))
	if want := `start the input's \"Red button\" (priority 2), and not \"App 1\" (priority 1): an application with priority: 3 would win`; !strings.Contains(log.String(), want) {
		t.Errorf("the log has %s", &log)
	}

	plan.Applications[0].Priority = new(uint8(3))
	check(r.apply(plan))
	start, surprising := r.Status().Programs[0].Start("")
	equal(t, `HbbTV sets start "App 1" (priority 3), and not the input's "Red button" (priority 2)`, start)
	equal(t, false, surprising)
}

func TestAWithdrawnPlanLeavesTheBroadcastersTables(t *testing.T) {
	tv := newTelevision(1_000_000, 50_000)
	r := newRig(t, sharedPlan(t), tv, Options{})
	stream := r.record(4 * time.Second)
	check(r.apply(Plan{AIT: tsmux.AITMerge}))
	stream = append(stream, r.record(time.Second)...)
	after := r.record(2 * time.Second)
	versions, pmts := tablesOf(t, append(stream, after...))
	for i, pmt := range tv.pmts {
		equal(t, pidsOf(pmt), pidsOf(pmts[uint16(i+1)]))
	}
	equal(t, []uint8{0, 1, 0}, versions["0x0300/74"])
	if slices.ContainsFunc(packetsOf(after), func(p *tsmux.Packet) bool { return p.PID() >= 7000 && p.PID() != tsmux.PIDNull }) {
		t.Error("an inserted PID is still on air")
	}
}

func TestACarouselGivesWayToTheInput(t *testing.T) {
	tv := newTelevision(1_000_000, 50_000)
	r := newRig(t, sharedPlan(t), tv, Options{})
	r.record(3 * time.Second)
	before := r.Status().Carousels[0]
	tv.pmts[2].Components = append(tv.pmts[2].Components, tsmux.Component{
		Type: 0x03, PID: before.PID, Descriptors: tsmux.Descriptors{{Tag: tsmux.TagStreamIdentifier, Data: []byte{before.ComponentTag}}},
	})
	tv.setPMT(2)
	r.record(2 * time.Second)
	after := r.Status().Carousels[0]
	history, _ := states(r.record(2*time.Second), after.PID)
	if after.PID == before.PID || after.ComponentTag == before.ComponentTag || len(history) != 1 || r.alarmNames() != nil {
		t.Errorf("%v became %v, which holds %v; alarms %v", before, after, history, r.alarmNames())
	}
}

func TestAnAITOfAnotherTypeDoesNotShareOurPID(t *testing.T) {
	tv, plan := newTelevision(1_000_000, 50_000), sharedPlan(t)
	plan.Applications = []Application{{Carousel: "apps", Programs: []uint16{2}}}
	r := newRig(t, plan, tv, Options{})
	r.record(3 * time.Second)
	tv.pmts[1].Components = append(tv.pmts[1].Components, carousel.AITComponent(7001, tsmux.AIT{Type: tsmux.AppTypeHbbTV}))
	tv.setPMT(1)
	_, pmts := tablesOf(t, r.record(2*time.Second))
	equal(t, []tsmux.PID{firstVideo + 1, 7000, 7002, 7001}, pidsOf(pmts[2]))
	equal(t, tv.pmts[1].Components[1], pmts[2].Components[3])
}

func TestVersionsOutlastARestart(t *testing.T) {
	plan, options := hbbtvPlan(t, t.TempDir()), Options{Cycles: 1, StateDir: filepath.Join(t.TempDir(), "state")}
	var got []string
	for i, content := range []string{"a", "a", "b", "a"} {
		writeTree(plan.Carousels[0].Dir, "index.html", content)
		plan.Services = []carousel.ServiceConfig{{ServiceName: content, TransportStreamID: uint16(1 + i/3)}}
		stream := testenv.Must(run(t, plan, options))
		_, listing := states(stream, 0)
		tables, _ := tablesOf(t, stream)
		got = append(got, fmt.Sprintf("%d %d %d %d %d", listing.Modules[listing.Entries[1].Module].Version, tables["0x0000/00"], tables["0x0011/42"], tables["0x0010/40"], tables["0x0100/02"]))
	}
	equal(t, []string{"0 [0] [0] [0] [0]", "0 [0] [0] [0] [0]", "1 [0] [1] [0] [0]", "2 [1] [2] [1] [0]"}, got)
}

// The release kept one file, in which the AIT and the PMT shared a version.
func TestVersionsContinueFromASendersOwnState(t *testing.T) {
	plan, options := hbbtvPlan(t, writeTree(t.TempDir(), "index.html", "new")), Options{Cycles: 1, StateDir: t.TempDir()}
	config := carousel.Config{Profile: carousel.HbbTV, Applications: make([]carousel.Application, 1)}
	old := testenv.Must(carousel.NewSender(config, []carousel.File{{Path: "index.html", Data: []byte("old")}}))
	check(old.SetApplications(carousel.Application{Name: "renamed"}))
	check(os.WriteFile(filepath.Join(options.StateDir, "carousel.versions"), old.State(), 0o600))
	plan.Carousels[0].Config.CarouselID = 5
	stream := testenv.Must(run(t, plan, options))
	_, listing := states(stream, 0)
	tables, _ := tablesOf(t, stream)
	equal(t, "1 [2] [2]", fmt.Sprintf("%d %d %d", listing.Modules[listing.Entries[1].Module].Version, tables["0x0100/02"], tables["0x0101/74"]))
}

func TestLiveOutputKeepsItsVersionsUnasked(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	plan := hbbtvPlan(t, t.TempDir())
	for want, content := range []string{"a", "b"} {
		writeTree(plan.Carousels[0].Dir, "index.html", content)
		synctest.Test(t, func(t *testing.T) {
			_, listing := states(testenv.Must(run(t, plan, Options{Paced: true, For: time.Second, DefaultStateDir: DefaultStateDir(plan.To[0])})), 0)
			equal(t, uint8(want), listing.Modules[listing.Entries[1].Module].Version)
		})
	}
	equal(t, DefaultStateDir("udp://239.1.1.1:1234"), DefaultStateDir("RTP://10.0.0.1@239.1.1.1:1234?ttl=4"))
}

func TestStateServesOneRunAtATime(t *testing.T) {
	plan, options := hbbtvPlan(t, writeTree(t.TempDir(), "index.html", "a")), Options{Cycles: 1, StateDir: t.TempDir()}
	first := testenv.Must(New(plan, options))
	if _, err := run(t, plan, options); err == nil || !strings.Contains(err.Error(), "another process is using") {
		t.Errorf("the second run: %v", err)
	}
	first.Close()
	testenv.Must(run(t, plan, options))
}

func eventsOf(stream []byte) (events []string) {
	receiver := carousel.NewReceiver(carousel.ReceiverConfig{PID: carousel.InsertedPID, OnEvent: func(e carousel.Event) { events = append(events, string(e.Data)) }})
	for _, p := range packetsOf(stream) {
		receiver.Feed(p)
	}
	return events
}

func TestAnEventThatCannotAirIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan := sharedPlan(t)
		plan.Carousels[0].EventObjects = goal
		r := newRig(t, plan, newTelevision(1_000_000, 50_000), Options{})
		stream := r.record(4 * time.Second)
		event := testenv.Must(r.FindEvent("", "goal"))
		event.Data = []byte("during the outage")
		if err := r.Fire(t.Context(), event); !errors.Is(err, ErrMissed) {
			t.Errorf("while no packet comes: %v", err)
		}
		event.Data = []byte("after it")
		fired := make(chan error)
		go func() { fired <- r.Fire(t.Context(), event) }()
		synctest.Wait()
		stream = append(stream, r.record(time.Second)...)
		testenv.Check(t, <-fired)
		equal(t, []string{"after it"}, eventsOf(stream))
	})
}

func TestSimultaneousEventsLeaveTogether(t *testing.T) {
	plan := sharedPlan(t)
	plan.Carousels[0].EventObjects = goal
	r := newRig(t, plan, newTelevision(4_000_000, 500_000), Options{})
	stream := r.record(3 * time.Second)
	for id := range uint16(8) {
		testenv.Must(r.queue(Event{Carousel: "apps", ID: id + 1, Data: bytes.Repeat([]byte{'x'}, 100)}, 0))
	}
	equal(t, 8, len(eventsOf(append(stream, r.record(40*time.Millisecond)...))))
}

func TestTheSuggestedRateIsEnough(t *testing.T) {
	plan := hbbtvPlan(t, writeTree(t.TempDir(), "index.html", "a"))
	plan.From = testenv.Data(t, "faults/vbr-rising.ts")
	_, err := run(t, plan, Options{})
	_, advice, _ := strings.Cut(fmt.Sprint(err), "remultiplex with --mux-rate ")
	testenv.Must(fmt.Sscanf(advice, "%dk", &plan.MuxRate))
	plan.MuxRate *= 1000
	testenv.Must(run(t, plan, Options{}))
	plan.MuxRate = plan.MuxRate * 2 / 3
	if _, err := run(t, plan, Options{}); err == nil || !strings.Contains(err.Error(), "after they are due") {
		t.Errorf("at two thirds of the rate: %v", err)
	}
}
