package tv

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// An application's origin is a label under tv.localhost:
//
//	dvb-ORG-TAG    the carousel with that component tag, for one organisation's applications
//	web-DIGEST     an allowed web server, which the set passes on
//
// Under each, /.tv/ holds the script that supplies HbbTV's objects, and what that calls.

const carouselLabelFormat = "dvb-%x-%x"

func carouselLabel(org uint32, tag uint8) string { return fmt.Sprintf(carouselLabelFormat, org, tag) }

func labelOf(r *http.Request) string {
	host, _ := siteOf(r)
	return strings.TrimSuffix(host, "."+pageHost)
}

// mountedTag returns the component tag of the carousel that a request's origin stands for.
func mountedTag(r *http.Request) (tag uint8, ok bool) {
	_, err := fmt.Sscanf(labelOf(r), carouselLabelFormat, new(uint32), &tag)
	return tag, err == nil
}

func isPageRequest(r *http.Request) bool { return r.Header.Get("Sec-Fetch-Dest") == "iframe" }

func (s *Set) applicationHandler() http.Handler {
	own := http.NewServeMux()
	own.HandleFunc("GET "+scriptPath, serveScript)
	own.HandleFunc("GET /.tv/dvb/", s.serveLocator)
	own.HandleFunc("POST /.tv/{call}", s.serveCall)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, at := siteOf(r)
		s.confine(w.Header(), at)
		tag, inCarousel := mountedTag(r)
		switch why := refusal(r); {
		case why != "":
			http.Error(w, why, http.StatusForbidden)
		case strings.HasPrefix(r.URL.Path, "/.tv/"):
			own.ServeHTTP(w, r)
		case inCarousel:
			s.serveMounted(w, r, tag)
		default:
			s.serveBroadband(w, r)
		}
	})
}

// refusal says why a request to an application's origin is not answered, or returns "".
func refusal(r *http.Request) string {
	switch from := r.Header.Get("Sec-Fetch-Site"); {
	case r.Header.Get("Service-Worker") != "":
		return "A service worker could answer without the set's policy"
	case r.Header.Get("Sec-Fetch-Dest") == "document":
		return "Applications run only on the set's screen"
	case from == "" && r.Header.Get("Origin") == "http://"+r.Host: // a WebSocket
	case from != "same-origin" && (from != "same-site" || !isPageRequest(r)):
		return "Only the application may ask for this"
	}
	return ""
}

// confine sets the policy of an application's documents and workers. It allows no frames:
// one with an error page of the HTTP server would be in the application's origin, and have no policy.
func (s *Set) confine(h http.Header, at site) {
	sources, patterns := []string{"'self'"}, []string{strconv.Quote(at.origin("*") + "/*")}
	for _, origin := range s.broadband.origins() {
		sources = append(sources, origin, "ws"+strings.TrimPrefix(origin, "http"))
		patterns = append(patterns, strconv.Quote(origin+"/*"))
	}
	h.Set("Content-Security-Policy", fmt.Sprintf(
		"default-src %s data: blob: 'unsafe-inline' 'unsafe-eval'; frame-src 'none'; object-src 'none'; form-action 'self'; "+
			"frame-ancestors %s; sandbox allow-scripts allow-same-origin allow-forms", strings.Join(sources, " "), at.page()))
	// That policy does not cover WebRTC, or connections and look-ups made in advance. These do, in browsers that know them.
	h.Set("Connection-Allowlist", "("+strings.Join(patterns, " ")+")")
	h.Set("X-DNS-Prefetch-Control", "off")
	h.Set("Origin-Agent-Cluster", "?1")
}

// loadingRun returns the number of the run whose first page a request asks for, or 0.
func (s *Set) loadingRun(r *http.Request) (number int) {
	s.receive(func(on *reception) {
		if run := on.terminal.Running(); isPageRequest(r) && !run.Loaded {
			number = run.Number
		}
	})
	return number
}

// report tells the terminal how a first page fared, and logs any other failure.
func (s *Set) report(r *http.Request, run int, failure error) {
	s.receive(func(on *reception) {
		switch {
		case r.Context().Err() != nil:
		case failure == nil:
			on.terminal.Loaded(run)
		case run != 0:
			on.terminal.Failed(run, failure.Error())
		default:
			on.record(entry{Kind: "error", Text: failure.Error()})
		}
	})
}
