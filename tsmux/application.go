package tsmux

import (
	"bytes"
	"path"
	"slices"

	"github.com/oddci/oddci/internal/field"
)

const (
	protocolCarousel = 1
	protocolHTTP     = 3
)

// Location says where a receiver finds an application.
type Location struct {
	// Entry is the first page, document or class, relative to the carousel's root or to URL.
	Entry string
	// URL is the base address of an application that comes over HTTP.
	URL string
	// InCarousel is set if the carousel on the stream with ComponentTag holds the application.
	InCarousel   bool
	ComponentTag uint8
}

// Locate reads an application's transport and location, from its own descriptors and the common ones.
//
//	transport protocol:    protocol:16 label:8 selector
//	simple location:       path
//	DVB-J or NCL location: base<8> class_path<8> entry
func (t AIT) Locate(app Application) Location {
	var l Location
	_, labels := app.preferences()
	// The application's own descriptors come last, so they override the common ones.
	for _, d := range slices.Concat(t.Descriptors, app.Descriptors) {
		r := field.NewReader(d.Data)
		switch d.Tag {
		case TagTransportProtocol:
			if protocol, label := r.U16(), r.U8(); len(labels) == 0 || slices.Contains(labels, label) {
				l.readSelector(protocol, r)
			}
		case TagSimpleLocation:
			l.Entry = string(d.Data)
		case TagDVBJLocation, TagNCLLocation:
			base := string(r.Bytes8())
			r.Bytes8()
			if !r.Short() && (d.Tag == TagDVBJLocation || t.Type == AppTypeGingaNCL) {
				l.Entry = path.Join("/", base, string(r.Rest()))[1:]
			}
		}
	}
	return l
}

// readSelector reads a transport protocol's selector:
//
//	carousel: remote:1 reserved:7 [network:16 stream:16 service:16] component_tag:8
//	HTTP:     base<8> ...
func (l *Location) readSelector(protocol uint16, r *field.Reader) {
	switch protocol {
	case protocolCarousel:
		if remote := r.U8()&0x80 != 0; remote {
			r.Bytes(6)
		}
		l.ComponentTag = r.U8()
		l.InCarousel = !r.Short()
	case protocolHTTP:
		if base := r.Bytes8(); !r.Short() {
			l.URL = string(base)
		}
	}
}

// preferences reads the application descriptor: profiles<8> flags:8 priority:8 {label:8}.
func (a Application) preferences() (priority uint8, transportLabels []byte) {
	data, _ := a.Descriptors.Find(TagApplication)
	r := field.NewReader(data)
	r.Bytes8()
	r.U8()
	return r.U8(), r.Rest()
}

// Priority decides between AUTOSTART applications: the highest starts.
func (a Application) Priority() uint8 {
	priority, _ := a.preferences()
	return priority
}

// Is reports whether two entries are the same application.
func (a Application) Is(other Application) bool { return a.OrgID == other.OrgID && a.ID == other.ID }

// Autostart returns the application that a receiver starts: the AUTOSTART one with the highest
// priority. If there are several, the choice among them is the receiver's.
func (t AIT) Autostart() (candidates []Application) {
	for _, app := range t.Applications {
		switch {
		case app.Control != ControlAutostart:
		case len(candidates) == 0 || app.Priority() > candidates[0].Priority():
			candidates = []Application{app}
		case app.Priority() == candidates[0].Priority():
			candidates = append(candidates, app)
		}
	}
	return candidates
}

// Name returns the application's first name, in DVB's text encoding.
func (a Application) Name() []byte {
	data, _ := a.Descriptors.Find(TagApplicationName)
	r := field.NewReader(data)
	r.Bytes(3)
	if name := r.Bytes8(); !r.Short() {
		return name
	}
	return nil
}

// Add appends an application. A label names one transport within a table, so where
// another has a label of the application's, that gets a new one.
func (t *AIT) Add(app Application) {
	const labelAt = 2
	transports := map[uint8][]byte{}
	for _, known := range append([]Application{{Descriptors: t.Descriptors}}, t.Applications...) {
		for _, d := range known.Descriptors {
			if d.Tag == TagTransportProtocol && len(d.Data) > labelAt {
				transports[d.Data[labelAt]] = d.Data
			}
		}
	}
	app.Descriptors = slices.Clone(app.Descriptors)
	for i, d := range app.Descriptors {
		app.Descriptors[i].Data = bytes.Clone(d.Data)
	}
	_, labels := app.preferences()
	listed := bytes.Clone(labels)
	for _, d := range app.Descriptors {
		if d.Tag != TagTransportProtocol || len(d.Data) <= labelAt {
			continue
		}
		at := bytes.IndexByte(listed, d.Data[labelAt])
		for tries := 0; tries < 0xFF && transports[d.Data[labelAt]] != nil && !bytes.Equal(transports[d.Data[labelAt]], d.Data); tries++ {
			d.Data[labelAt]++
		}
		transports[d.Data[labelAt]] = d.Data
		if at >= 0 {
			labels[at] = d.Data[labelAt]
		}
	}
	t.Applications = append(t.Applications, app)
}
