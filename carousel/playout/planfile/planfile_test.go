package planfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

const example = `from: udp://239.1.1.1:1234  # the encoder
to: [udp://239.1.1.2:1234, copy.ts]
carousels:
  apps: {dir: apps, bitrate: 400k, exclude: "*.map", events: {cues: {goal: 010}}}
feeds:
  oddci: {from: udp://127.0.0.1:5000, programs: 1}
applications:
  - name: {fra: Télé, eng: Menu}
    profile: hbbtv
    programs: [1, 0x3]
    carousel: apps
    url: https://example.com/tv/
    prefer: web
    org-id: 19
    control: present
    priority: 0
    service-bound: no
    visibility: none
    version: 1.4.1
    usage: teletext
    boundary: [https://example.org]
`

func TestPlansAsPeopleSaveThem(t *testing.T) {
	want := playout.Plan{
		File: "etc/plan.yaml", Lines: map[string]int{"from": 1, "to": 2, "carousels": 3, "feeds": 5, "applications": 7},
		From: "udp://239.1.1.1:1234", To: []string{"udp://239.1.1.2:1234", filepath.Join("etc", "copy.ts")}, AIT: tsmux.AITMerge, Services: make([]carousel.ServiceConfig, 1),
		Carousels: []playout.Carousel{{
			Name: "apps", Line: 4, Dir: filepath.Join("etc", "apps"), Settle: time.Second, Filter: carousel.Filter{Exclude: []string{"*.map"}},
			Config: carousel.Config{Bitrate: 400_000}, EventObjects: []carousel.File{{Path: "cues", Events: []carousel.EventName{{Name: "goal", ID: 10}}}},
		}},
		Feeds: []playout.Feed{{Name: "oddci", Line: 6, From: "udp://127.0.0.1:5000", Programs: []uint16{1}}},
		Applications: []playout.Application{{Line: 8, Profile: carousel.HbbTV, Programs: []uint16{1, 3}, Carousel: "apps", Application: carousel.Application{
			Name: "Télé", Language: "fra", Translations: []carousel.Translation{{Language: "eng", Name: "Menu"}},
			URL: "https://example.com/tv/", Transport: carousel.WebThenCarousel, OrgID: 19, Control: tsmux.ControlPresent, Priority: new(uint8),
			Unbound: true, Visibility: carousel.Invisible, Version: [3]uint8{1, 4, 1}, Usage: carousel.UsageTeletext, Boundary: []string{"https://example.org"},
		}}},
	}
	for name, text := range map[string]string{
		"clean":  example,
		"CRLF":   "\uFEFF" + strings.ReplaceAll(example, "\n", "\r\n") + "\r\n---\r\n",
		"CR":     strings.ReplaceAll(example, "\n", "\r"),
		"case":   strings.NewReplacer("org-id", "Org_ID", "hbbtv", "HbbTV", "present", "PRESENT", "carousels", "Carousels").Replace(example),
		"UTF-16": testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(example)),
	} {
		plan, err := Parse([]byte(text), want.File)
		if diff := cmp.Diff(want, plan); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadPlansNameLineAndCause(t *testing.T) {
	for want, edit := range map[string][2]string{
		"line 4: bitrat: there is no such key here: the keys are bitrate,": {"bitrate", "bitrat"},
		"line 4: goal: want a number from 1 to 16383":                      {"010", "0"},
		"line 4: cues: want the path of an event object":                   {"{goal: 010}", "1"},
		"line 6: oddci: the feed has no from":                              {"from: udp://127.0.0.1:5000, ", ""},
		"line 8: the application has no profile":                           {"profile: hbbtv", "entry: a"},
		"line 10: want a number from 1 to 65535":                           {"0x3", "three"},
		"line 15: org-id: it is in line 14 already":                        {"control: present", "org-id: 2"},
		"line 16: priority: the value is missing":                          {"priority: 0", "priority:"},
		"line 19: version: want three numbers":                             {"1.4.1", "1.4"},
		"line 8: this is not UTF-8":                                        {"Télé", "T\xe9l\xe9"},
		"line 4: this is not valid YAML":                                   {"  apps:", "\tapps:"},
		"the plan is empty":                                                {example, "# nothing\n"},
	} {
		if _, err := Parse([]byte(strings.Replace(example, edit[0], edit[1], 1)), "plan.yaml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(example))
	f.Add([]byte("services: &a [{id: 1}]\napplications: *a\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		_, err := Parse(text, "plan.yaml")
		if _, placed := errors.AsType[*playout.PlanError](err); err != nil && !placed {
			t.Errorf("the error names no file: %v", err)
		}
	})
}

func TestWhatIsOnAirOutlastsARestart(t *testing.T) {
	dir := t.TempDir()
	config := Config{Path: filepath.Join(dir, "plan.yaml"), Options: playout.Options{StateDir: filepath.Join(dir, "state"), Output: io.Discard}}
	named := func(name string) []byte {
		return []byte("applications: [{profile: hbbtv, url: 'https://example.com/', name: " + name + "}]")
	}
	restart := func(file []byte, want string, then func(*Keeper) error) {
		t.Helper()
		testenv.Check(t, os.WriteFile(config.Path, file, 0o666))
		k := testenv.Must(Open(config))
		defer k.Close()
		testenv.Must(k.Check(t.Context()))
		status := k.Status()
		got := status.Programs[0].Applications[0].Name + " " + status.Programs[0].Applications[0].Control
		if len(status.Alarms) > 0 {
			got += " " + status.Alarms[0].Name
		}
		if got != want {
			t.Errorf("want %q, got %q", want, got)
		}
		if then != nil {
			testenv.Check(t, then(k))
		}
	}
	restart(named("First"), "First AUTOSTART", func(k *Keeper) error {
		return errors.Join(k.Replace(named("Sent")), k.SetControl(1, 1, tsmux.ControlKill))
	})
	restart(named("First"), "Sent KILL", nil)
	restart([]byte("applications: ["), "Sent KILL plan", nil)
	restart(named("Edited"), "Edited AUTOSTART", nil)
}
