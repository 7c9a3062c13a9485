package inspect

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func TestKnownFaults(t *testing.T) {
	for name, want := range map[string][]string{
		"ait-unknown-tag":   {"[start]", "no stream of the program has component tag 99"},
		"ait-missing-entry": {"[start]", `has no "/index.html"`},
		"service-names":     {"[]", "Name:Télé ČT ", "Name:Das Erste ", "Name:中央 "},
		"pid-labels":        {"[]", "0x0010 Kind:PMT", "0x0011 Kind:MPEG-2 video", "0x0103 Kind:E-AC-3 audio", "0x1100 Kind:DTS-HD audio"},
		"sparse-pcr":        {"[2.3a 2.3b]", "Bitrate:200000 Network"},
	} {
		r := testenv.Must(Stream(bytes.NewReader(testenv.Must(os.ReadFile(testenv.Data(t, "faults/"+name+".ts")))), Options{}))
		if got := fmt.Sprint(r.Failed()); got != want[0] {
			t.Errorf("%s fails %s, want %s", name, got, want[0])
		}
		for _, text := range want[1:] {
			if !strings.Contains(fmt.Sprintf("%+v", r), text) {
				t.Errorf("%s: the report lacks %q", name, text)
			}
		}
	}
}

func TestEntryFiles(t *testing.T) {
	listing := carousel.Listing{Entries: []carousel.Entry{
		{Kind: carousel.KindDirectory}, {Path: "a b.html", Kind: carousel.KindFile},
		{Path: "late", Kind: carousel.KindDirectory, Missing: "no blocks"}, {Path: "link", Kind: carousel.KindLink},
		{Path: "tv", Kind: carousel.KindDirectory}, {Path: "tv/Main.class", Kind: carousel.KindFile}, {Path: "tv/index.html", Kind: carousel.KindFile},
	}}
	for _, c := range []struct {
		applicationType uint16
		want            string
		entries         []string
	}{
		{tsmux.AppTypeHbbTV, "starts", []string{"tv/index.html?a=b/c#d", "/tv/./index.html", "a%20b.html", "tv/", "tv?x"}},
		{tsmux.AppTypeHbbTV, "fails", []string{"", "tv/Index.html", "no/such/index.html", "a b.html/x"}},
		{tsmux.AppTypeHbbTV, "unknown", []string{"late/a/index.html", "late", "link/index.html"}},
		{tsmux.AppTypeDVBJ, "starts", []string{"tv.Main", "tv/Main"}},
		{tsmux.AppTypeDVBJ, "fails", []string{"tv.Other"}},
		{tsmux.AppTypeGingaNCL, "fails", []string{"tv", "main.ncl"}},
		{carousel.PrivateApplicationType, "starts", []string{".", "tv"}},
	} {
		for _, entry := range c.entries {
			got := "starts"
			if obstacle, known := missingEntry(listing, c.applicationType, entry); obstacle != "" {
				got = "fails"
			} else if !known {
				got = "unknown"
			}
			if got != c.want {
				t.Errorf("%q of type %d %s, want %s", entry, c.applicationType, got, c.want)
			}
		}
	}
}

func TestTwoAITsOfOneType(t *testing.T) {
	ait := func(applicationType, id uint16, version uint8) tsmux.Section {
		return testenv.Must(tsmux.AIT{Type: applicationType, Version: version, Applications: []tsmux.Application{{ID: id, Control: tsmux.ControlKill}}}.Sections())[0]
	}
	const hbbtv, mhp = tsmux.AppTypeHbbTV, tsmux.AppTypeDVBJ
	for name, c := range map[string]struct {
		first, second []tsmux.Section
		fails         bool
	}{
		"on two PIDs":       {[]tsmux.Section{ait(hbbtv, 1, 0)}, []tsmux.Section{ait(hbbtv, 2, 0)}, true},
		"under one version": {[]tsmux.Section{ait(hbbtv, 1, 0), ait(hbbtv, 2, 0)}, nil, true},
		"an update":         {[]tsmux.Section{ait(hbbtv, 1, 0), ait(hbbtv, 2, 1)}, nil, false},
		"two types":         {[]tsmux.Section{ait(hbbtv, 1, 0)}, []tsmux.Section{ait(carousel.PrivateApplicationType, 2, 0)}, false},
		"MHP allows it":     {[]tsmux.Section{ait(mhp, 1, 0)}, []tsmux.Section{ait(mhp, 2, 0)}, false},
	} {
		signalled := tsmux.Descriptors{{Tag: tsmux.TagApplicationSignalling}}
		tables := multiplex(satellite)
		tables[0x100] = testenv.Must(tsmux.PMT{Program: 1, Components: []tsmux.Component{
			{Type: tsmux.StreamTypeAIT, PID: 0x50, Descriptors: signalled}, {Type: tsmux.StreamTypeAIT, PID: 0x51, Descriptors: signalled},
		}}.Sections())
		tables[0x50], tables[0x51] = c.first, c.second
		if failed := inspectTables(tables).Failed(); slices.Contains(failed, CheckConflict) != c.fails {
			t.Errorf("%s fails %v", name, failed)
		}
	}
}

func TestAFeedThatDies(t *testing.T) {
	stream := service(carousel.Config{Bitrate: 100_000}, 9*time.Second, carousel.File{Path: "start"})
	for name, c := range map[string]struct {
		// The feed sends the tenths of a second from one to another, and closes at a third.
		from, to, closes int
		fails            string
	}{
		"it lasts":        {5, 90, 90, "[]"},
		"it falls silent": {0, 20, 90, "[input]"},
		"it ends":         {0, 20, 20, "[input]"},
		"it starts late":  {70, 90, 90, "[input]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			out, in := io.Pipe()
			go func() {
				defer in.Close()
				for tenth := range c.closes {
					if sent := tenth - c.from; sent >= 0 && tenth < c.to {
						_, _ = in.Write(stream[sent*len(stream)/90 : (sent+1)*len(stream)/90])
					}
					time.Sleep(100 * time.Millisecond)
				}
			}()
			if got := fmt.Sprint(testenv.Must(Stream(out, Options{For: 9 * time.Second, Live: true})).Failed()); got != c.fails {
				t.Errorf("%s: %s fail, want %s", name, got, c.fails)
			}
		})
	}
}
