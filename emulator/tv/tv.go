// Package tv emulates an HbbTV television: the production receiver behind a web server, with the user's
// browser as the set's browser.
//
// A stream is a stranger's code, so:
//   - The page and its controls are at tv.localhost, and applications at names below it. No other name is served.
//   - Every answer to an application carries a policy that confines it to its origin and the allowed ones.
//   - Nothing is read from disk but the stream.
//
// It is not a stable API, and may change in any release.
package tv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Browsers resolve every name under localhost to this machine, and keep its cookies apart from those of 127.0.0.1.
const pageHost = "tv.localhost"

// Config describes a set.
type Config struct {
	// Tuner is the stream's address.
	Tuner string
	// Program is the service that the set comes on with, or 0 for the first.
	Program uint16
	// Loop plays a recording over and over.
	Loop bool
	// Allow lists the web servers that applications may load from and talk to, as URLs.
	Allow []string
	// Listen is the loopback address to serve on.
	Listen string
}

// Set is a television. It is on while a browser shows its page.
type Set struct {
	config    Config
	listener  net.Listener
	tuner     *tuner
	broadband *broadband

	mu        sync.Mutex // guards what follows, and all in the reception
	reception *reception // nil while the set is off
	switchOff context.CancelFunc
}

// Open checks the configuration, and opens the tuner and the port. They stay open until ctx ends.
func Open(ctx context.Context, config Config) (*Set, error) {
	s := &Set{config: config, switchOff: func() {}}
	var err error
	if s.broadband, err = newBroadband(config.Allow); err != nil {
		return nil, err
	}
	host, _, err := net.SplitHostPort(config.Listen)
	if err != nil || host != "localhost" && host != "127.0.0.1" && host != "::1" {
		return nil, fmt.Errorf("the set cannot listen on %q: give 127.0.0.1:PORT, and reach it from another machine through ssh -L", config.Listen)
	}
	if s.tuner, err = openTuner(ctx, config, s.receive); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", config.Listen); err != nil {
		return nil, fmt.Errorf("%w: choose another port with --listen", err)
	}
	context.AfterFunc(ctx, func() { _ = s.listener.Close() })
	return s, nil
}

// URL returns the address of the set's page.
func (s *Set) URL() string {
	_, port, _ := net.SplitHostPort(s.listener.Addr().String())
	return site{port}.page() + "/"
}

// Serve answers browsers until the context of Open ends.
func (s *Set) Serve() error {
	server := &http.Server{Handler: s.byHost(), ReadHeaderTimeout: time.Minute}
	defer server.Close()
	if err := server.Serve(s.listener); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func (s *Set) byHost() http.Handler {
	page, applications := http.NewCrossOriginProtection().Handler(s.pageHandler()), s.applicationHandler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, at := siteOf(r)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
		switch {
		case host == pageHost:
			page.ServeHTTP(w, r)
		case strings.HasSuffix(host, "."+pageHost):
			applications.ServeHTTP(w, r)
		case host == "localhost" || host == "127.0.0.1" || host == "::1":
			http.Redirect(w, r, at.page()+"/", http.StatusSeeOther)
		default:
			http.Error(w, "The set answers only as "+pageHost, http.StatusMisdirectedRequest)
		}
	})
}

// site is the set as a browser reaches it, which through a tunnel is by another port than it listens on.
type site struct{ port string }

func siteOf(r *http.Request) (host string, at site) {
	host, port, err := net.SplitHostPort(r.Host)
	if err != nil {
		return r.Host, site{"80"}
	}
	return host, site{port}
}

func (s site) page() string { return "http://" + s.host() }

func (s site) origin(label string) string { return "http://" + label + "." + s.host() }

func (s site) host() string { return strings.TrimSuffix(pageHost+":"+s.port, ":80") }

// receive calls use with the present reception, if the set is on.
func (s *Set) receive(use func(*reception)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reception != nil {
		use(s.reception)
	}
}

// switchOn starts afresh for a viewer, and ends the context of the one before. The set stays on until the returned context ends.
func (s *Set) switchOn(ctx context.Context) (context.Context, *reception) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.switchOff()
	ctx, s.switchOff = context.WithCancel(ctx)
	on := newReception(s.config.Program)
	s.reception = on
	context.AfterFunc(ctx, func() {
		s.receive(func(present *reception) {
			if present == on {
				s.reception = nil
			}
		})
	})
	s.tuner.start(ctx, on)
	return ctx, on
}
