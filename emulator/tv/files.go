package tv

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/oddci/oddci/carousel"
)

const readInterval = 50 * time.Millisecond

// locator names an object in a carousel of the selected service.
type locator struct {
	service []uint16 // original network, transport stream and service id, or nil
	tag     uint8
	path    string
}

// parseLocator reads what follows dvb://, with its numbers in hexadecimal. The stream's id may be empty.
//
//	onid.tsid.sid.ctag/path
func parseLocator(text string) (locator, error) {
	authority, name, _ := strings.Cut(text, "/")
	parts := strings.Split(authority, ".")
	var ids []uint16
	for i, part := range parts {
		if id, err := strconv.ParseUint(part, 16, 16); err == nil || i == 1 && part == "" {
			ids = append(ids, uint16(id))
		}
	}
	if len(parts) != 4 || len(ids) != 4 || ids[3] > 0xFF {
		return locator{}, fmt.Errorf("dvb://%s is not of the form dvb://onid.tsid.sid.ctag/path, in hexadecimal", text)
	}
	return locator{ids[:3], uint8(ids[3]), name}, nil
}

func (r *reception) read(l locator) (object, error) {
	network, stream := r.guide.IDs()
	switch {
	case r.terminal.Running().Independent:
		return object{}, errors.New("a broadcast-independent application cannot read a carousel")
	case l.service == nil:
	case l.service[0] != network && network != 0, l.service[1] != stream && l.service[1] != 0, l.service[2] != r.program:
		return object{}, fmt.Errorf("dvb://%x.%x.%x is not the selected service, dvb://%x.%x.%x", l.service[0], l.service[1], l.service[2], network, stream, r.program)
	}
	for _, c := range r.pmts[r.program].Components {
		if tag, tagged := c.Tag(); !tagged || tag != l.tag {
			continue
		}
		found, err := r.mount(c.PID).read(path.Clean("/" + l.path)[1:])
		if errors.Is(err, errNotYet) && r.ended != "" {
			return object{}, fmt.Errorf("the stream ended before /%s arrived", l.path)
		}
		return found, err
	}
	return object{}, fmt.Errorf("the service has no component with tag %d", l.tag)
}

// await returns an object once the stream has brought it.
func (s *Set) await(ctx context.Context, l locator) (found object, err error) {
	ticker := time.NewTicker(readInterval)
	defer ticker.Stop()
	for {
		err = errors.New("the set is off")
		s.receive(func(on *reception) { found, err = on.read(l) })
		if !errors.Is(err, errNotYet) {
			return found, err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return object{}, ctx.Err()
		}
	}
}

// serveMounted serves the pages, scripts and images of an application that comes from a carousel.
func (s *Set) serveMounted(w http.ResponseWriter, r *http.Request, tag uint8) {
	// The terminal's script takes XMLHttpRequest to serveLocator, so this is a worker, which has no such script.
	if r.Header.Get("Sec-Fetch-Dest") == "empty" {
		s.fail(w, r, 0, fmt.Errorf("%s is read in a way that sets do not promise: use XMLHttpRequest, and not in a worker", r.URL.Path))
		return
	}
	s.serveObject(w, r, locator{tag: tag, path: strings.TrimPrefix(r.URL.Path, "/")})
}

// serveLocator serves /.tv/dvb/LOCATOR, and /.tv/dvb/mounted/PATH for the application's own carousel.
func (s *Set) serveLocator(w http.ResponseWriter, r *http.Request) {
	text := strings.TrimPrefix(r.URL.Path, "/.tv/dvb/")
	l, err := parseLocator(text)
	name, relative := strings.CutPrefix(text, "mounted/")
	if tag, inCarousel := mountedTag(r); relative && inCarousel {
		l, err = locator{tag: tag, path: name}, nil
	}
	if err != nil {
		s.fail(w, r, 0, err)
		return
	}
	s.serveObject(w, r, l)
}

func (s *Set) serveObject(w http.ResponseWriter, r *http.Request, l locator) {
	run := s.loadingRun(r)
	found, err := s.await(r.Context(), l)
	if err == nil && isPageRequest(r) && found.Kind != carousel.KindFile {
		err = fmt.Errorf("/%s is no file", found.Path)
	}
	if err != nil {
		s.fail(w, r, run, err)
		return
	}
	s.report(r, run, nil)
	kind, data := "text/plain; charset=utf-8", found.data
	switch {
	case isPageRequest(r):
		kind, data = withScript(data, "")
	case found.Kind == carousel.KindEvents && r.Header.Get("Describe-Events") != "":
		kind, data = "text/xml", describeEvents(found.Entry)
	case found.Kind == carousel.KindFile:
		kind = contentType(found.Path)
	}
	w.Header().Set("Content-Type", kind)
	_, _ = w.Write(data)
}

func (s *Set) fail(w http.ResponseWriter, r *http.Request, run int, err error) {
	s.report(r, run, err)
	http.Error(w, "", http.StatusNotFound)
}

// describeEvents returns a StreamEvent object as the XML of TS 102 809, 8.2.
func describeEvents(e carousel.Entry) []byte {
	text := fmt.Appendf(nil, `<dsmcc xmlns="urn:dvb:mis:dsmcc:2009"><dsmcc_object component_tag="%d">`, uint8(e.EventTag))
	for _, event := range e.Events {
		text = fmt.Appendf(text, `<stream_event stream_event_id="%d" stream_event_name="%s"/>`, event.ID, html.EscapeString(event.Name))
	}
	return append(text, "</dsmcc_object></dsmcc>"...)
}
