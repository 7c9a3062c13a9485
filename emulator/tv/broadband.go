package tv

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"mime"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"

	"github.com/oddci/oddci/emulator/tv/internal/terminal"
)

const (
	userAgent   = "HbbTV/" + terminal.Version + " (; OddCI; emulated; 1; ; OddCI;)"
	maxPageSize = 8 << 20
)

// A server's other headers could change the set's policy, or make the browser contact a third party.
var passedHeaders = []string{"Content-Type", "Content-Length", "Content-Range", "Accept-Ranges", "Date", "Etag", "Last-Modified", "Location", "Set-Cookie"}

// serveBroadband passes a request on to the allowed server that its origin stands for. The set
// stands between them because a page needs the terminal's script.
func (s *Set) serveBroadband(w http.ResponseWriter, r *http.Request) {
	origin := s.broadband.origin(labelOf(r))
	if origin == nil {
		http.NotFound(w, r)
		return
	}
	_, at := siteOf(r)
	run := s.loadingRun(r)
	proxy := httputil.ReverseProxy{
		Transport: s.broadband.transport,
		ErrorLog:  log.New(io.Discard, "", 0), // an application may drop a download
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(origin)
			p.Out.Header.Set("User-Agent", userAgent)
			p.Out.Header.Del("Accept-Encoding") // the transport asks for what it can decode
			for _, name := range []string{"Origin", "Referer"} {
				if rest, own := strings.CutPrefix(r.Header.Get(name), "http://"+r.Host); own {
					p.Out.Header.Set(name, origin.String()+rest)
				}
			}
		},
		ModifyResponse: func(answer *http.Response) error {
			err := s.broadband.adapt(answer, isPageRequest(r), at)
			if err == nil && answer.Header.Get("Location") == "" {
				s.report(r, run, nil)
			}
			return err
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			s.report(r, run, fmt.Errorf("%s%s: %w", origin, r.URL.Path, err))
			http.Error(w, "", http.StatusBadGateway)
		},
	}
	proxy.ServeHTTP(finalAnswer{w, w.Header().Clone()}, r)
}

// finalAnswer drops informational answers, after which a ReverseProxy clears the headers, and restores the set's policy.
type finalAnswer struct {
	http.ResponseWriter
	policy http.Header
}

func (w finalAnswer) WriteHeader(status int) {
	if status < http.StatusOK {
		return
	}
	maps.Copy(w.Header(), w.policy)
	w.ResponseWriter.WriteHeader(status)
}

func (w finalAnswer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (b *broadband) adapt(answer *http.Response, isPage bool, at site) error {
	if answer.StatusCode == http.StatusSwitchingProtocols {
		return nil // a WebSocket
	}
	target, noTarget := answer.Location()
	cookies := answer.Cookies()
	for name := range answer.Header {
		if !slices.Contains(passedHeaders, name) {
			delete(answer.Header, name)
		}
	}
	answer.Header.Del("Set-Cookie")
	for _, cookie := range cookies {
		cookie.Domain = "" // the browser knows the server by another name
		answer.Header.Add("Set-Cookie", cookie.String())
	}
	switch {
	case noTarget == nil:
		address, err := b.served(target.String(), at)
		answer.Header.Set("Location", address)
		return err
	case !isPage:
		return nil
	case answer.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answers %s", answer.Status)
	}
	page, err := readPage(answer)
	kind, page := withScript(page, answer.Header.Get("Content-Type"))
	answer.Header.Set("Content-Type", kind)
	answer.Header.Del("Content-Length")
	answer.Body = io.NopCloser(bytes.NewReader(page))
	return err
}

func readPage(answer *http.Response) ([]byte, error) {
	defer answer.Body.Close()
	page, err := io.ReadAll(io.LimitReader(answer.Body, maxPageSize+1))
	if len(page) > maxPageSize {
		return nil, fmt.Errorf("the page is larger than %d MiB", maxPageSize>>20)
	}
	return page, err
}

// application returns the broadcast-independent application at a URL, which holds an XML AIT or its first page.
func (b *broadband) application(ctx context.Context, address string) (terminal.Application, error) {
	allowed := func(address string) error {
		_, err := b.served(address, site{})
		return err
	}
	if err := allowed(address); err != nil {
		return terminal.Application{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return terminal.Application{}, err
	}
	request.Header.Set("User-Agent", userAgent)
	client := http.Client{Transport: b.transport, Timeout: serverTimeout, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		return allowed(next.URL.String())
	}}
	answer, err := client.Do(request)
	if err != nil {
		return terminal.Application{}, err
	}
	content, err := readPage(answer)
	switch kind, _, _ := mime.ParseMediaType(answer.Header.Get("Content-Type")); {
	case err != nil:
		return terminal.Application{}, err
	case answer.StatusCode != http.StatusOK:
		return terminal.Application{}, fmt.Errorf("the server answers %s", answer.Status)
	case kind == "application/vnd.dvb.ait+xml":
		return terminal.ReadXMLAIT(content)
	}
	return terminal.Application{Name: address, Transports: []terminal.Transport{{URL: address}}}, nil
}
