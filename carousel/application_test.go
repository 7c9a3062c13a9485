package carousel_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func descriptorsOf(app tsmux.Application) (list []string) {
	for _, d := range app.Descriptors {
		list = append(list, fmt.Sprintf("%02x:%x", d.Tag, d.Data))
	}
	return list
}

// The bytes follow ETSI TS 102 809, tables 20, 23, 24, 28, 31, 32 and 35.
func TestTheWholeApplicationEntry(t *testing.T) {
	app := carousel.Application{
		Name: "A", Translations: []carousel.Translation{{Language: "FRA", Name: "é"}}, Entry: "i", URL: "h/", Transport: carousel.WebThenCarousel,
		Priority: new(uint8(7)), Visibility: carousel.VisibleToApplications, Unbound: true, Version: [3]uint8{1, 4, 1},
		Usage: carousel.UsageTeletext, Boundary: []string{"x", "yz"},
	}
	var ait tsmux.AIT
	ait.Add(testenv.Must(carousel.HbbTV.Signal(app, 0x0B)))
	equal(t, []string{
		"00:0500000104013f070201", "01:656e6701416672610315c3a9", "02:0001017f0b", "02:00030202682f00", "15:69", "16:01", "17:02017802797a",
	}, descriptorsOf(ait.Applications[0]))

	// Another carousel needs another label, and the same address keeps its own.
	ait.Add(testenv.Must(carousel.HbbTV.Signal(carousel.Application{Name: "B"}, 0x0C)))
	equal(t, []string{"00:050000010101ff0103", "01:656e670142", "02:0001037f0c"}, descriptorsOf(ait.Applications[1])[:3])
}

func TestGingaHasItsOwnCharactersAndControlCodes(t *testing.T) {
	equal(t, "01:656e67054f6ce120a4", descriptorsOf(testenv.Must(carousel.Ginga.Signal(carousel.Application{Name: "Olá €"}, 0x40)))[1])
	for want, app := range map[string]carousel.Application{"8859-15 lacks": {Name: "中"}, "none means DISABLED": {Control: tsmux.ControlDisabled}} {
		if _, err := carousel.Ginga.Signal(app, 0x40); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestFiltersLeaveFilesOffAir(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{".env", ".git/HEAD", "a.js", "a.js.map", "lib/.DS_Store", "lib/b.js.map", "lib/drafts/c", "drafts/d"} {
		testenv.Check(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o777))
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o666))
	}
	for want, filter := range map[string]carousel.Filter{
		"a.js a.js.map drafts/d lib/b.js.map lib/drafts/c": {},
		"a.js lib":                            {Exclude: []string{"*.map", "drafts/"}},
		"a.js a.js.map lib/drafts/c":          {Exclude: []string{"/drafts", "lib/*.map"}},
		".env a.js a.js.map drafts/d":         {Hidden: true, Exclude: []string{".git", "./lib/**"}},
		"a.js a.js.map drafts/d lib/b.js.map": {Exclude: []string{"lib/**/drafts"}},
	} {
		var names []string
		for _, file := range testenv.Must(filter.LoadDir(dir)) {
			names = append(names, file.Path)
		}
		equal(t, want, strings.Join(names, " "))
	}
	if _, err := (carousel.Filter{Exclude: []string{"[a"}}).LoadDir(dir); err == nil {
		t.Error("a malformed pattern was taken")
	}
}

func TestAServicesTablesChangeVersionAcrossRestarts(t *testing.T) {
	var state []byte
	var versions []uint8
	for _, name := range []string{"One", "One", "Two"} {
		sender := testenv.Must(carousel.NewSender(carousel.Config{State: state}, nil))
		mux := testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{ServiceName: name}))
		demux := tsmux.NewDemux(func(_ tsmux.PID, s tsmux.Section) { versions = append(versions, s.Version()) })
		demux.Filter = func(pid tsmux.PID) bool { return pid == tsmux.PIDSDT }
		for p := new(tsmux.Packet); mux.Now() < tsmux.SDTInterval/2; demux.Feed(p) {
			mux.Next(p)
		}
		state = sender.State()
	}
	equal(t, []uint8{0, 0, 1}, versions)
}
