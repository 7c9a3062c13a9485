package terminal

import (
	"fmt"
	"slices"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

// Version is the edition of TS 102 796 that the terminal claims, that of HbbTV 2.0.4.
const Version = "1.7.1"

var version = []byte{1, 7, 1}

// ID identifies an application. One that was started by its URL has none.
type ID struct {
	Org uint32
	App uint16
}

// Transport is a place to load an application from: a base URL or, without one, a carousel.
type Transport struct {
	URL string
	Tag uint8 // the carousel's component tag
}

func (t Transport) String() string {
	if t.InCarousel() {
		return fmt.Sprintf("carousel %d", t.Tag)
	}
	return t.URL
}

// InCarousel tells broadcast from broadband.
func (t Transport) InCarousel() bool { return t.URL == "" }

// Application is what a terminal reads in an entry of the AIT.
type Application struct {
	ID
	Name         string
	Control      tsmux.Control
	Priority     uint8
	ServiceBound bool
	Teletext     bool
	Supported    bool // it asks for the basic profile, in no later version than the terminal's
	Entry        string
	Transports   []Transport // the preferred one first
}

// ReadAIT returns a table's applications. text decodes their names.
//
//	application descriptor: profiles<8>{profile:16 version:24} service_bound:1 visibility:2 reserved:5 priority:8 {label:8}
//	usage descriptor:       usage:8, which is 1 for teletext
func ReadAIT(table tsmux.AIT, text func([]byte) string) (list []Application) {
	for _, entry := range table.Applications {
		app := Application{ID: ID{entry.OrgID, entry.ID}, Name: text(entry.Name()), Control: entry.Control, Entry: table.Locate(entry).Entry}
		if app.Name == "" {
			app.Name = fmt.Sprintf("Application %d/%d", app.Org, app.App)
		}
		data, _ := entry.Descriptors.Find(tsmux.TagApplication)
		r := field.NewReader(data)
		for profile := range slices.Chunk(r.Bytes8(), 5) {
			basic := len(profile) == 5 && profile[0] == 0 && profile[1] == 0
			app.Supported = app.Supported || basic && slices.Compare(profile[2:], version) <= 0
		}
		app.ServiceBound = r.U8()&0x80 != 0
		app.Priority = r.U8()
		for _, label := range r.Rest() {
			if transport, ok := labelled(table, entry, label); ok && !slices.Contains(app.Transports, transport) {
				app.Transports = append(app.Transports, transport)
			}
		}
		usage, _ := entry.Descriptors.Find(tsmux.TagApplicationUsage)
		app.Teletext = len(usage) > 0 && usage[0] == 1
		list = append(list, app)
	}
	return list
}

// labelled returns the transport with a label, by locating the application as if it listed no other.
func labelled(table tsmux.AIT, entry tsmux.Application, label uint8) (Transport, bool) {
	only := tsmux.Descriptor{Tag: tsmux.TagApplication, Data: []byte{0, 0, 0, label}}
	entry.Descriptors = slices.Concat(tsmux.Descriptors{only}, entry.Descriptors)
	switch location := table.Locate(entry); {
	case location.URL != "":
		return Transport{URL: location.URL}, true
	case location.InCarousel:
		return Transport{Tag: location.ComponentTag}, true
	}
	return Transport{}, false
}

func (a Application) startable() bool {
	return a.Supported && (a.Control == tsmux.ControlAutostart || a.Control == tsmux.ControlPresent)
}
