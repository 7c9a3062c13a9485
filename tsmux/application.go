package tsmux

import (
	"path"
	"slices"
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
func (t AIT) Locate(app Application) Location {
	var l Location
	labels := app.transportLabels()
	// The application's own descriptors come last, and so prevail.
	for _, d := range slices.Concat(t.Descriptors, app.Descriptors) {
		c := cursor{rest: d.Data}
		switch d.Tag {
		case TagTransportProtocol:
			if protocol, label := c.uint16(), c.uint8(); len(labels) == 0 || slices.Contains(labels, label) {
				l.readSelector(protocol, &c)
			}
		case TagSimpleLocation:
			l.Entry = string(d.Data)
		case TagDVBJLocation, TagNCLLocation:
			base := string(c.counted())
			if c.counted(); !c.short && (d.Tag == TagDVBJLocation || t.Type == AppTypeGingaNCL) {
				l.Entry = path.Join("/", base, string(c.rest))[1:]
			}
		}
	}
	return l
}

func (l *Location) readSelector(protocol uint16, c *cursor) {
	switch protocol {
	case protocolCarousel:
		if remote := c.uint8()&0x80 != 0; remote {
			c.take(6)
		}
		l.ComponentTag = c.uint8()
		l.InCarousel = !c.short
	case protocolHTTP:
		if base := c.counted(); !c.short {
			l.URL = string(base)
		}
	}
}

func (a Application) transportLabels() []byte {
	data, _ := a.Descriptors.Find(TagApplication)
	c := cursor{rest: data}
	c.counted()
	c.take(2)
	return c.rest
}

// Name returns the application's first name, in DVB's text encoding.
func (a Application) Name() []byte {
	data, _ := a.Descriptors.Find(TagApplicationName)
	c := cursor{rest: data}
	c.take(3)
	if name := c.counted(); !c.short {
		return name
	}
	return nil
}
