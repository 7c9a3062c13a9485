package inspect

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dvbtext"
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

// CheckStart is the id of the check that every application can be loaded.
const CheckStart = "start"

// checkStart follows each application that may run from its AIT to its first file. It fetches no web address.
func (a *Analyser) checkStart(programs []tr101290.Program) tr101290.Check {
	c := tr101290.Check{ID: CheckStart, Name: "Application can start", Unit: "errors", Status: tr101290.Unchecked, Detail: "no application to follow"}
	for pid, ait := range a.applications.tables {
		for _, p := range programs {
			if lists(p, pid) {
				a.checkApplications(&c, p, ait)
			}
		}
	}
	return c
}

func (a *Analyser) checkApplications(c *tr101290.Check, p tr101290.Program, ait tsmux.AIT) {
	for _, app := range ait.Applications {
		if app.Control != tsmux.ControlAutostart && app.Control != tsmux.ControlPresent {
			continue
		}
		switch obstacle, known := a.obstacle(*p.PMT, ait, app); {
		case obstacle != "":
			c.Measured++
			c.AddFault(fmt.Sprintf("program %d, application %d/%d", p.Number, app.OrgID, app.ID),
				fmt.Sprintf("%q cannot start: %s", dvbtext.Decode(app.Name(), a.si.isdb), obstacle))
		case known && c.Status == tr101290.Unchecked:
			c.Status, c.Detail = tr101290.Pass, ""
		}
	}
}

// obstacle says what keeps an application from starting. known is false where the stream does not tell.
func (a *Analyser) obstacle(pmt tsmux.PMT, ait tsmux.AIT, app tsmux.Application) (obstacle string, known bool) {
	location := ait.Locate(app)
	switch {
	case !location.InCarousel && location.URL != "":
		return "", true
	case hasForeignTransport(slices.Concat(ait.Descriptors, app.Descriptors)):
		return "", false
	case !location.InCarousel:
		return "no transport descriptor has one of its labels", true
	}
	at := slices.IndexFunc(pmt.Components, func(c tsmux.Component) bool {
		tag, tagged := c.Tag()
		return tagged && tag == location.ComponentTag
	})
	if at < 0 {
		return fmt.Sprintf("no stream of the program has component tag %d", location.ComponentTag), true
	}
	stream := pmt.Components[at]
	w := a.carousels.on(stream.PID)
	switch {
	case !carriesCarousels(stream):
		return fmt.Sprintf("component tag %d is that of PID %v, which is no carousel", location.ComponentTag, stream.PID), true
	case w != nil && w.dsis > 0:
		return missingEntry(w.listing(), ait.Type, location.Entry)
	case a.now > signallingLimit && len(a.carousels) < maxCarousels:
		return fmt.Sprintf("PID %v carries no DSI", stream.PID), true
	}
	return "", false
}

// hasForeignTransport reports whether an application may come from another service, or by a protocol that is not followed here.
//
//	protocol:16 label:8 remote:1 ...
func hasForeignTransport(descriptors tsmux.Descriptors) bool {
	const objectCarousel, http = 1, 3
	return slices.ContainsFunc(descriptors, func(d tsmux.Descriptor) bool {
		r := field.NewReader(d.Data)
		protocol, _, remote := r.U16(), r.U8(), r.U8()&0x80 != 0
		return d.Tag == tsmux.TagTransportProtocol && protocol != http && (protocol != objectCarousel || remote)
	})
}

// missingEntry looks for an application's first file, and answers as obstacle does.
func missingEntry(l carousel.Listing, applicationType uint16, entry string) (obstacle string, known bool) {
	file, needsFile := entryFile(applicationType, entry)
	found, exists := findEntry(l, file)
	if exists && found.Kind == carousel.KindDirectory && applicationType == tsmux.AppTypeHbbTV {
		file = path.Join(file, "index.html")
		found, exists = findEntry(l, file)
	}
	if !exists && applicationType == tsmux.AppTypeDVBJ && mayBeOnClassPath(l, file) {
		return "", false
	}
	switch {
	case exists && needsFile && found.Kind == carousel.KindDirectory:
		return fmt.Sprintf("%q is a directory", "/"+file), true
	case exists:
		return "", true
	}
	// The nearest directory above it knows that it is absent, if that has arrived.
	for above := file; above != ""; {
		above = strings.TrimPrefix(path.Dir("/"+above), "/")
		if nearest, ok := findEntry(l, above); ok && (nearest.Missing != "" || nearest.Kind == carousel.KindLink) {
			return "", false
		} else if ok {
			return fmt.Sprintf("the carousel on PID %v has no %q", l.PID, "/"+file), true
		}
	}
	return "", false
}

// entryFile returns the path that an entry names, and whether the platform needs a file there.
func entryFile(applicationType uint16, entry string) (file string, needsFile bool) {
	switch applicationType {
	case tsmux.AppTypeDVBJ:
		dir, class := path.Split(entry)
		entry, needsFile = dir+strings.ReplaceAll(class, ".", "/")+".class", true
	case tsmux.AppTypeGingaNCL:
		needsFile = true
	case tsmux.AppTypeHbbTV:
		if query := strings.IndexAny(entry, "?#"); query >= 0 {
			entry = entry[:query]
		}
		if unescaped, err := url.PathUnescape(entry); err == nil {
			entry = unescaped
		}
	}
	return path.Clean("/" + entry)[1:], needsFile
}

// mayBeOnClassPath reports whether a class may lie elsewhere than its base directory says.
func mayBeOnClassPath(l carousel.Listing, class string) bool {
	return slices.ContainsFunc(l.Entries, func(e carousel.Entry) bool {
		return path.Base(e.Path) == path.Base(class) || path.Ext(e.Path) == ".jar" || path.Ext(e.Path) == ".zip"
	})
}

func findEntry(l carousel.Listing, file string) (carousel.Entry, bool) {
	at, found := slices.BinarySearchFunc(l.Entries, file, func(e carousel.Entry, file string) int { return strings.Compare(e.Path, file) })
	if !found {
		return carousel.Entry{}, false
	}
	return l.Entries[at], true
}
