package playout

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

const stationRate = 300_000

func newStation(config carousel.Config, content string) *tsmux.Mux {
	config.Bitrate, config.Applications = 100_000, []carousel.Application{{Name: "agent", Entry: "."}}
	sender := testenv.Must(carousel.NewSender(config, []carousel.File{{Path: "control", Data: []byte(content)}}))
	return testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{MuxRate: stationRate}))
}

// withFeed adds a feed on program 1, and returns a function that plays it and television side by side.
func withFeed(t *testing.T) (*rig, func(station io.Reader, seconds int) []byte) {
	plan := sharedPlan(t)
	plan.Feeds = []Feed{{Name: "oddci", From: "udp://127.0.0.1:5000", Programs: []uint16{1}}}
	r, f := newRig(t, plan, newTelevision(1_000_000, 50_000), Options{}), newFeed(plan.Feeds[0])
	r.wanted.feeds = []*feed{f}
	return r, func(station io.Reader, seconds int) (output []byte) {
		for range seconds * 4 {
			f.read(io.LimitReader(station, 50*tsmux.PacketSize))
			output = append(output, r.record(250*time.Millisecond)...)
			time.Sleep(250 * time.Millisecond)
		}
		r.checkUntouched(t, output)
		return output
	}
}

func TestTelevisionOutlivesAFeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, play := withFeed(t)
		config := carousel.Config{ComponentTag: 0x70, CarouselID: 7000}
		play(newStation(config, "first"), 4)
		stream := play(newStation(config, "first"), 2)
		pid := r.Status().Feeds[0].PIDs[0]

		silence := play(bytes.NewReader(nil), 6)
		equal(t, []string{"feed:oddci"}, r.alarmNames())
		if kept := bytes.Count(silence, stuffingSection); kept < 5 {
			t.Errorf("the feed's PID carried %d sections in 6 s", kept)
		}
		config.State = testenv.Must(carousel.NewSender(config, []carousel.File{{Path: "control", Data: []byte("first")}})).State()
		stream = append(append(stream, silence...), play(newStation(config, "second"), 3)...)
		equal(t, nil, r.alarmNames())
		history, _ := states(stream, pid)
		equal(t, []string{"map[control:first]", "map[control:second]"}, history)
		versions, _ := tablesOf(t, stream)
		equal(t, 1, len(versions["0x0100/02"]))
	})
}

func TestAFeedThatDoesNotFitHoldsUpNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, play := withFeed(t)
		history, _ := states(play(newStation(carousel.Config{}, "first"), 5), carousel.InsertedPID)
		equal(t, []string{"map[index.html:first]"}, history)
		if alarms := r.Status().Alarms; len(alarms) != 1 || !strings.Contains(alarms[0].Message, "tag 11: 12 is free: give that to the feed's maker with --component-tag") {
			t.Errorf("alarms %v", alarms)
		}
	})
}

func TestAStationStartsOverBehindItsSignalling(t *testing.T) {
	station := func(content string, state []byte) *carousel.Sender {
		config := carousel.Config{Bitrate: 100_000, State: state, ComponentTag: 0x70, CarouselID: 7000, Applications: []carousel.Application{{Entry: "."}}}
		config.PlaceAt(7000)
		return testenv.Must(carousel.NewSender(config, []carousel.File{{Path: "control", Data: []byte(content)}}))
	}
	first := station("first", nil)
	plan := Plan{AIT: tsmux.AITMerge, Carousels: []Carousel{{Name: "oddci", Sender: first, Programs: []uint16{2}}}, Applications: []Application{hbbtv(1, "oddci")}}
	r := newRig(t, plan, newTelevision(1_000_000, 50_000), Options{})
	r.record(2 * time.Second)
	stream := r.record(2 * time.Second)
	r.SetSender("oddci", nil)
	stream = append(stream, r.record(3*time.Second)...)
	r.SetSender("oddci", station("second", first.State()))
	stream = append(stream, r.record(2*time.Second)...)
	history, _ := states(stream, 7000)
	equal(t, []string{"map[control:first]", "map[control:second]"}, history)
	versions, pmts := tablesOf(t, stream[len(stream)/tsmux.PacketSize/4*tsmux.PacketSize:])
	equal(t, 1, len(versions["0x0101/02"]))
	equal(t, []tsmux.PID{firstVideo + 1, 7000, 7001, 7002}, pidsOf(pmts[2]))
}

func FuzzFeed(f *testing.F) {
	f.Add(testenv.Must(io.ReadAll(io.LimitReader(newStation(carousel.Config{}, "a"), 30*tsmux.PacketSize))))
	f.Fuzz(func(t *testing.T, stream []byte) {
		fuzzed := newFeed(Feed{Bitrate: 20 * tsmux.PacketBits})
		fuzzed.read(bytes.NewReader(stream))
		if signals, _ := fuzzed.latest(); signals != nil && len(signals.streams) != len(signals.components) {
			t.Errorf("%d streams for %d components", len(signals.streams), len(signals.components))
		}
	})
}
