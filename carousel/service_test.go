package carousel_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

func hexOf(descriptors tsmux.Descriptors) (text string) {
	for _, d := range descriptors {
		text += fmt.Sprintf(" %02x:%x", d.Tag, d.Data)
	}
	return text[1:]
}

func TestSignallingOfEachProfile(t *testing.T) {
	const common = "52:0b 13:0000000200 14:000b00000880000000ffffffff "
	for profile, want := range map[carousel.Profile][]string{
		carousel.Generic: {common + "66:0007", "6f:ff00e0", "00:050000010000ff0101 01:656e670141 02:0001017f0b 15:642f61"},
		carousel.HbbTV:   {common + "66:0123", "6f:8010e0", "00:050000010101ff0101 01:656e670141 02:0001017f0b 15:642f61"},
		carousel.MHP:     {common + "66:00f0", "6f:8001e0", "00:050001010002ff0101 01:656e670141 02:0001017f0b 03: 04:012f00642e61"},
		carousel.Ginga: {
			strings.ReplaceAll(common, "0b", "40") + "fd:00a0aa0000000a0064000000021f", "6f:8009e0 fd:00a30009e0",
			"00:050001010000ff0101 01:656e670141 02:0001017f40 06: 07:022f640061",
		},
	} {
		app := carousel.Application{OrgID: 10, ID: 100, Name: "A", Entry: "d/a"}
		s := testenv.Must(carousel.NewSender(carousel.Config{Profile: profile, CarouselID: 2, Applications: []carousel.Application{app}}, nil))
		addition := s.Addition()
		components, ait := addition.Components, testenv.Must(tsmux.JoinAIT(addition.Streams[len(addition.Streams)-1].Table.Sections()))
		equal(t, want, []string{hexOf(components[0].Descriptors), hexOf(components[1].Descriptors), hexOf(ait.Applications[0].Descriptors)})
	}
}

func TestServicePassesTR101290(t *testing.T) {
	for _, rate := range []int64{20e3, 1e6, 20e6} {
		config := carousel.Config{Bitrate: rate, Parity: 0.35, Events: true, PID: 0x100, Applications: []carousel.Application{{Entry: "a"}}}
		s := newStation(t, config, control(0), eventObject)
		monitor := tr101290.NewMonitor(nil)
		for p := new(tsmux.Packet); s.mux.Now() < 12*time.Second; {
			now := s.mux.Now()
			s.mux.Next(p)
			monitor.Feed(p, now)
		}
		for _, check := range monitor.Checks(tsmux.ReaderStats{}) {
			if check.Status == tr101290.Fail {
				t.Errorf("at %d bit/s: %+v", rate, check)
			}
		}
	}
}

func TestImpossibleConfigurations(t *testing.T) {
	for name, config := range map[string]carousel.Config{
		"rate": {Bitrate: 100}, "parity": {Parity: 2}, "same PIDs": {PID: 0x200, AITPID: 0x200}, "reserved PID": {PID: 0x11},
		"same tags": {Events: true, ComponentTag: 3, EventTag: 3}, "no entry": {Applications: []carousel.Application{{}}},
	} {
		if _, err := carousel.NewSender(config, nil); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
	_, err := carousel.NewService(testenv.Must(carousel.NewSender(carousel.Config{}, nil)), carousel.ServiceConfig{MuxRate: 1e6})
	if rate, ok := errors.AsType[*tsmux.RateError](err); !ok || rate.Needed <= rate.Available {
		t.Errorf("got %v", err)
	}
}

func TestProfilesWarnOfWhatTheyAdviseAgainst(t *testing.T) {
	files := []carousel.File{{Path: strings.Repeat("long/", 51) + "x"}, {Path: "a", Data: noise(1, 1<<20)}, {Path: "b", Data: noise(2, 1<<20)}}
	for i := range 513 {
		files = append(files, carousel.File{Path: fmt.Sprint("wide/", i)})
	}
	config := carousel.Config{Profile: carousel.HbbTV, Applications: []carousel.Application{{Entry: "index.html?a=b"}}}
	equal(t, []string{
		`"/a" needs 258 blocks, and some receivers fail above 255 (and 1 more like it)`,
		`directory "/wide" has 513 entries, and the DVB profile advises at most 512`,
		fmt.Sprintf("path %q has 256 bytes, and the DVB profile advises at most 254", files[0].Path),
		`the application starts with "index.html", which is not in the tree`,
	}, testenv.Must(carousel.NewSender(config, files)).Report().Warnings)
	config.Profile = carousel.Generic
	equal(t, nil, testenv.Must(carousel.NewSender(config, files)).Report().Warnings)
}
