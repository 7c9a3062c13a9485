package carousel

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

// Application is an entry of the AIT.
type Application struct {
	// OrgID defaults to 1, which suits a laboratory: on air, use a registered one.
	OrgID uint32
	// ID defaults to the application's place in the list, from 1.
	ID uint16
	// Name defaults to Entry, and Language, an ISO 639-2 code, to "eng".
	Name, Language string
	// Translations are its names in further languages.
	Translations []Translation
	// Control defaults to AUTOSTART.
	Control tsmux.Control
	// Priority defaults to 1. Of several AUTOSTART applications, the highest starts.
	Priority *uint8
	// Entry is the first page, document or class. It defaults to [Profile.DefaultEntry].
	Entry string
	// URL, if set, is the address that Entry is relative to.
	URL string
	// Transport says whether an application with a URL is in the carousel too.
	Transport Transport

	Visibility Visibility
	// Unbound lets it run on when the viewer changes to another service that signals it.
	Unbound bool
	// Version is the platform's major, minor and micro version that it needs. The default is the first.
	Version [3]uint8
	// Usage, if not 0, is its purpose, such as [UsageTeletext].
	Usage uint8
	// Boundary lists the URL prefixes that belong to it besides its own.
	Boundary []string
}

// Translation is a name in the language of an ISO 639-2 code.
type Translation struct{ Language, Name string }

// Transport is where an application with a URL comes from.
type Transport uint8

// The transports. A receiver that cannot use the first of two takes the second.
const (
	WebOnly Transport = iota
	CarouselThenWeb
	WebThenCarousel
)

// Visibility says who can list an application.
type Visibility uint8

// The visibilities.
const (
	VisibleToAll Visibility = iota
	VisibleToApplications
	Invisible
)

// UsageTeletext marks the application that the TEXT key starts.
const UsageTeletext = 0x01

const (
	maxApplicationText = 240
	maxApplicationID   = 0x7FFF
	maxDescriptorData  = 0xFF
)

// InCarousel reports whether receivers can load the application from a carousel.
func (a Application) InCarousel() bool { return a.URL == "" || a.Transport != WebOnly }

func (c Config) ait(applications []Application) (tsmux.AIT, error) {
	table := tsmux.AIT{Type: c.Profile.ApplicationType()}
	for i, app := range applications {
		app.ID = cmp.Or(app.ID, uint16(i+1))
		entry, err := c.Profile.Signal(app, c.ComponentTag)
		if err != nil {
			return tsmux.AIT{}, err
		}
		table.Add(entry)
	}
	return table, nil
}

// Signal returns the AIT's entry for an application whose carousel, if it has one, has the given component tag.
func (p Profile) Signal(app Application, componentTag uint8) (tsmux.Application, error) {
	app.OrgID, app.ID, app.Control = cmp.Or(app.OrgID, 1), cmp.Or(app.ID, 1), cmp.Or(app.Control, tsmux.ControlAutostart)
	app.Entry = p.entry(app)
	app.Translations = slices.Insert(slices.Clone(app.Translations), 0, Translation{cmp.Or(app.Language, "eng"), cmp.Or(app.Name, app.Entry)})
	if err := app.validate(p); err != nil {
		return tsmux.Application{}, err
	}
	descriptors, err := p.describe(app, componentTag)
	return tsmux.Application{OrgID: app.OrgID, ID: app.ID, Control: app.Control, Descriptors: descriptors}, err
}

func (p Profile) entry(app Application) string {
	return strings.TrimLeft(cmp.Or(app.Entry, p.DefaultEntry()), "/")
}

// EntryFile returns the file of its carousel that an application starts with, or "" if there need be none.
func (p Profile) EntryFile(app Application) string {
	entry := p.entry(app)
	switch {
	case !app.InCarousel() || p == Generic || entry == "":
		return ""
	case p == MHP:
		return strings.ReplaceAll(strings.TrimSuffix(entry, ".class"), ".", "/") + ".class"
	}
	return path.Clean(entry[:strings.IndexAny(entry+"?", "?#")])
}

func (a Application) validate(p Profile) error {
	switch {
	case a.Entry == "":
		return errors.New("the application has no entry: name the file or class that it starts with")
	case a.ID > maxApplicationID:
		return fmt.Errorf("application id 0x%X is out of range: give 1 to 0x%X", a.ID, maxApplicationID)
	case a.Visibility > Invisible || a.Transport > WebThenCarousel:
		return errors.New("the application's visibility or transport is unknown")
	case p == Ginga && a.Control >= tsmux.ControlDisabled:
		return fmt.Errorf("in Ginga, control codes from 7 on are for unbound and stored applications, and none means %v: give kill or present", a.Control)
	}
	texts := append([]string{a.Entry, a.URL}, a.Boundary...)
	for _, t := range a.Translations {
		if len(t.Language) != 3 {
			return fmt.Errorf("language %q is not a three-letter code such as eng", t.Language)
		}
		texts = append(texts, t.Name)
	}
	for _, text := range texts {
		if len(text) > maxApplicationText {
			return fmt.Errorf("%q has %d bytes and the AIT takes %d: shorten it", text, len(text), maxApplicationText)
		}
	}
	return nil
}

// describe returns an application's descriptors, as in ETSI TS 102 809, 5.3:
//
//	0x00 profiles<8>{profile:16 version:24} service_bound:1 visibility:2 reserved:5 priority:8 {label:8}
//	0x01 {language:24 name<8>}
//	0x02 protocol:16=1 label:8 remote:1 reserved:7 component_tag:8
//	0x02 protocol:16=3 label:8 base<8> extensions:8=0
//	0x16 usage:8
//	0x17 count:8 {prefix<8>}
func (p Profile) describe(app Application, componentTag uint8) (tsmux.Descriptors, error) {
	var names, boundary field.Writer
	for _, t := range app.Translations {
		name, err := p.EncodeText(t.Name)
		if err != nil {
			return nil, err
		}
		names = names.U8([]byte(strings.ToLower(t.Language))...).Bytes8(name)
	}
	for _, prefix := range app.Boundary {
		boundary = boundary.Bytes8([]byte(prefix))
	}
	if len(names) > maxDescriptorData || len(boundary) >= maxDescriptorData {
		return nil, fmt.Errorf("the names take %d bytes and the boundary %d, and the AIT has %d for each: shorten them", len(names), len(boundary), maxDescriptorData-1)
	}
	labels, transports := app.transports(componentTag)
	list := slices.Concat(
		tsmux.Descriptors{{Tag: tsmux.TagApplication, Data: p.preferences(app).U8(labels...)}, {Tag: tsmux.TagApplicationName, Data: names}},
		transports, p.location(app.Entry))
	if app.Usage != 0 {
		list = append(list, tsmux.Descriptor{Tag: tsmux.TagApplicationUsage, Data: []byte{app.Usage}})
	}
	if len(boundary) > 0 {
		list = append(list, tsmux.Descriptor{Tag: tsmux.TagSimpleBoundary, Data: field.Writer{uint8(len(app.Boundary))}.U8(boundary...)})
	}
	return list, nil
}

func (p Profile) preferences(app Application) field.Writer {
	const serviceBound, reserved = 0x80, 0x1F
	version, priority := p.platform().version, uint8(1)
	if app.Version != [3]uint8{} {
		copy(version[2:], app.Version[:])
	}
	if app.Priority != nil {
		priority = *app.Priority
	}
	flags := [...]uint8{VisibleToAll: 3, VisibleToApplications: 1, Invisible: 0}[app.Visibility]<<5 | reserved
	if !app.Unbound {
		flags |= serviceBound
	}
	return field.Writer{}.Bytes8(version[:]).U8(flags, priority)
}

// transports returns the transport descriptors and their labels, the best first.
func (a Application) transports(componentTag uint8) (labels []byte, list tsmux.Descriptors) {
	add := func(protocol uint16, selector field.Writer) {
		labels = append(labels, uint8(len(labels)+1))
		list = append(list, tsmux.Descriptor{Tag: tsmux.TagTransportProtocol, Data: field.Writer{}.U16(protocol).U8(uint8(len(labels))).U8(selector...)})
	}
	if a.InCarousel() {
		add(1, field.Writer{0x7F, componentTag})
	}
	if a.URL != "" {
		add(3, field.Writer{}.Bytes8([]byte(a.URL)).U8(0))
	}
	if a.Transport == WebThenCarousel {
		slices.Reverse(labels)
	}
	return labels, list
}

func (p Profile) location(entry string) tsmux.Descriptors {
	inDirectory := func(base, entry string) []byte {
		return field.Writer{}.Bytes8([]byte(base)).Bytes8(nil).U8([]byte(entry)...)
	}
	switch p.ApplicationType() {
	case tsmux.AppTypeDVBJ:
		class := strings.ReplaceAll(strings.TrimSuffix(entry, ".class"), "/", ".")
		return tsmux.Descriptors{{Tag: tsmux.TagDVBJApplication}, {Tag: tsmux.TagDVBJLocation, Data: inDirectory("/", class)}}
	case tsmux.AppTypeGingaNCL:
		return tsmux.Descriptors{{Tag: tsmux.TagNCLApplication}, {Tag: tsmux.TagNCLLocation, Data: inDirectory(path.Dir("/"+entry), path.Base(entry))}}
	default:
		return tsmux.Descriptors{{Tag: tsmux.TagSimpleLocation, Data: []byte(entry)}}
	}
}
