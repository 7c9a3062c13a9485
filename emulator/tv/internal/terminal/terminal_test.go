package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/tsmux"
)

var (
	air = Transport{Tag: 11}
	web = Transport{URL: "http://web/"}
)

// An application's name is a letter, which is also its id.
func app(name string, control tsmux.Control, priority uint8, changes ...func(*Application)) Application {
	a := Application{ID: ID{1, uint16(name[0])}, Name: name, Control: control, Priority: priority, Supported: true, Transports: []Transport{air}}
	for _, change := range changes {
		change(&a)
	}
	return a
}

func auto(name string, priority uint8, changes ...func(*Application)) Application {
	return app(name, tsmux.ControlAutostart, priority, changes...)
}

func present(name string, changes ...func(*Application)) Application {
	return app(name, tsmux.ControlPresent, 1, changes...)
}

func bound(a *Application)       { a.ServiceBound = true }
func teletext(a *Application)    { a.Teletext = true }
func unsupported(a *Application) { a.Supported = false }

func by(transports ...Transport) func(*Application) {
	return func(a *Application) { a.Transports = transports }
}

type step = func(*Terminal)

func ait(table ...Application) step { return func(t *Terminal) { t.Signal(table) } }
func create(name string) step       { return func(t *Terminal) { _ = t.Create(ID{1, uint16(name[0])}, "") } }
func at(now time.Duration) step     { return func(t *Terminal) { t.Advance(now) } }
func loaded(t *Terminal)            { t.Loaded(t.Running().Number) }
func fails(t *Terminal)             { t.Failed(t.Running().Number, "gone") }
func zap(t *Terminal)               { t.Select(0) }
func setChannel(t *Terminal)        { t.SelectForApplication(0) }
func fromXML(t *Terminal)           { t.CreateIndependent(present("x", by(web))) }

var exit, text, leave = (*Terminal).Exit, (*Terminal).Teletext, (*Terminal).LeaveService

func TestLifeCycle(t *testing.T) {
	// want is the application, the number of its run, and its transport.
	for _, c := range []struct {
		name, want string
		steps      []step
	}{
		{"the highest priority starts", "b 1 carousel 11", []step{ait(auto("a", 1), auto("b", 200), app("c", tsmux.ControlPresent, 255))}},
		{"the first of equals starts", "a 1 carousel 11", []step{ait(auto("a", 1), auto("b", 1))}},
		{"PRESENT does not start", "", []step{ait(present("a"))}},
		{"a later version is skipped", "b 1 carousel 11", []step{ait(auto("a", 9, unsupported), auto("b", 1))}},
		{"a new higher priority displaces nothing", "a 1 carousel 11", []step{ait(auto("a", 1)), ait(auto("a", 1), auto("b", 9))}},
		{"the first transport is tried first", "a 1 http://web/", []step{ait(auto("a", 1, by(web, air)))}},
		{"then the second", "a 2 carousel 11", []step{ait(auto("a", 1, by(web, air))), fails}},
		{"then the next application", "b 3 carousel 11", []step{ait(auto("a", 2, by(web, air)), auto("b", 1)), fails, fails}},
		{"then none", "", []step{ait(auto("a", 1)), fails}},
		{"until the AIT changes", "a 2 carousel 11", []step{ait(auto("a", 1)), fails, ait(auto("a", 1))}},
		{"a late failure is of no run", "a 2 carousel 11", []step{ait(auto("a", 1)), exit, func(t *Terminal) { t.Failed(1, "") }}},
		{"KILL ends it", "", []step{ait(auto("a", 1)), ait(app("a", tsmux.ControlKill, 1))}},
		{"DESTROY ends it, and another starts", "b 2 carousel 11", []step{ait(auto("a", 1)), ait(app("a", tsmux.ControlDestroy, 1), auto("b", 1))}},
		{"DISABLED lets it run on", "a 1 carousel 11", []step{ait(auto("a", 1)), ait(app("a", tsmux.ControlDisabled, 1))}},
		{"leaving the AIT ends it", "", []step{ait(auto("a", 1)), ait()}},
		{"losing its transport restarts it", "a 2 http://web/", []step{ait(auto("a", 1)), ait(auto("a", 1, by(web)))}},
		{"a bound one ends with its service", "", []step{ait(auto("a", 1, bound)), loaded, zap}},
		{"and starts anew in the next", "a 2 carousel 11", []step{ait(auto("a", 1, bound)), loaded, zap, ait(auto("a", 1, bound))}},
		{"an unbound one runs on where it is listed", "a 1 carousel 11", []step{ait(auto("a", 1)), loaded, zap, ait(present("a"), auto("b", 9))}},
		{"and ends where it is not", "b 2 carousel 11", []step{ait(auto("a", 1)), loaded, zap, ait(auto("b", 1))}},
		{"it waits for the AIT", "a 1 carousel 11", []step{ait(auto("a", 1)), loaded, zap, at(aitTimeout - 1)}},
		{"but not for ever", "", []step{ait(auto("a", 1)), loaded, zap, at(aitTimeout)}},
		{"one starts another", "b 2 carousel 11", []step{ait(auto("a", 1), present("b")), create("b")}},
		{"but no disabled or unknown one", "a 1 carousel 11", []step{ait(auto("a", 1), app("b", tsmux.ControlDisabled, 1)), create("b"), create("c")}},
		{"autostart follows an exit", "a 3 carousel 11", []step{ait(auto("a", 1), present("b")), create("b"), exit}},
		{"the teletext key starts teletext", "t 2 carousel 11", []step{ait(auto("a", 1), present("t", teletext)), text}},
		{"and ends it", "a 3 carousel 11", []step{ait(auto("a", 1), present("t", teletext)), text, text}},
		{"and does nothing without it", "a 1 carousel 11", []step{ait(auto("a", 1)), text}},
		{"an independent one ignores the AIT", "a 1 carousel 11", []step{ait(auto("a", 1)), leave, ait(auto("b", 1)), create("b")}},
		{"and ends when the viewer zaps", "", []step{fromXML, loaded, zap}},
		{"it may join a service that lists it", "x 1 http://web/", []step{fromXML, loaded, setChannel, ait(auto("a", 1), present("x", by(web)))}},
		{"and no other", "a 2 carousel 11", []step{fromXML, loaded, setChannel, ait(auto("a", 1))}},
	} {
		terminal := New(func(string) {})
		for _, do := range c.steps {
			do(terminal)
		}
		got := ""
		if run := terminal.Running(); run.Number != 0 {
			got = fmt.Sprint(run.Name, " ", run.Number, " ", run.Transport)
		}
		if got != c.want {
			t.Errorf("%s: %q runs, want %q", c.name, cmp.Or(got, "nothing"), c.want)
		}
	}
}

func sampleAIT(profiles ...byte) tsmux.AIT {
	return tsmux.AIT{
		Type:        tsmux.AppTypeHbbTV,
		Descriptors: tsmux.Descriptors{{Tag: tsmux.TagTransportProtocol, Data: []byte{0, 1, 1, 0x7F, 11}}},
		Applications: []tsmux.Application{{OrgID: 7, ID: 9, Control: tsmux.ControlPresent, Descriptors: tsmux.Descriptors{
			{Tag: tsmux.TagApplication, Data: slices.Concat([]byte{byte(len(profiles))}, profiles, []byte{0x7F, 5, 2, 3, 1})},
			{Tag: tsmux.TagApplicationName, Data: []byte("eng\x04Text")},
			{Tag: tsmux.TagTransportProtocol, Data: []byte("\x00\x03\x02\x0bhttp://web/\x00")},
			{Tag: tsmux.TagSimpleLocation, Data: []byte("index.html?page=100")},
			{Tag: tsmux.TagApplicationUsage, Data: []byte{1}},
		}}},
	}
}

func asIs(b []byte) string { return string(b) }

func TestReadAIT(t *testing.T) {
	want := []Application{{
		ID: ID{7, 9}, Name: "Text", Control: tsmux.ControlPresent, Priority: 5, Teletext: true, Supported: true,
		Entry: "index.html?page=100", Transports: []Transport{web, air},
	}}
	if diff := gocmp.Diff(want, ReadAIT(sampleAIT(0, 0, 1, 7, 1), asIs)); diff != "" {
		t.Error(diff)
	}
	for profiles, want := range map[string]bool{
		"": false, "\x00\x00\x01\x08\x01": false, "\x00\x02\x01\x01\x01": false, "\x00\x02\x01\x01\x01\x00\x00\x01\x02\x01": true,
	} {
		if got := ReadAIT(sampleAIT([]byte(profiles)...), asIs)[0].Supported; got != want {
			t.Errorf("profiles %x: supported is %v", profiles, got)
		}
	}
}

const sampleXML = `<m:ServiceDiscovery xmlns:m="urn:dvb:mhp:2009"><m:ApplicationDiscovery><m:ApplicationList><m:Application>
<m:appName>Shop</m:appName><m:applicationIdentifier><m:orgId>7</m:orgId><m:appId> 9 </m:appId></m:applicationIdentifier>
<m:applicationTransport><m:URLBase>http://web/</m:URLBase></m:applicationTransport><m:applicationLocation>a.html</m:applicationLocation>
</m:Application></m:ApplicationList></m:ApplicationDiscovery></m:ServiceDiscovery>`

func TestReadXMLAIT(t *testing.T) {
	want := Application{ID: ID{7, 9}, Name: "Shop", Control: tsmux.ControlAutostart, Supported: true, Entry: "a.html", Transports: []Transport{web}}
	if got, err := ReadXMLAIT([]byte(sampleXML)); err != nil || !gocmp.Equal(want, got) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzTables(f *testing.F) {
	f.Add(sampleAIT(0, 0, 1, 1, 1).Applications[0].Descriptors[0].Data, []byte(sampleXML))
	f.Fuzz(func(t *testing.T, descriptor, xml []byte) {
		table := sampleAIT()
		table.Applications[0].Descriptors[0].Data = descriptor
		if got := ReadAIT(table, asIs)[0].Transports; len(got) > 2 {
			t.Errorf("two transports are read as %v", got)
		}
		if app, err := ReadXMLAIT(xml); err == nil && app.Transports[0].InCarousel() {
			t.Error("an XML AIT leads into a carousel")
		}
	})
}
