package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/console"
	"github.com/oddci/oddci/provider/httpapi"
	"github.com/oddci/oddci/provider/join"
)

const (
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
)

// httpServer listens for as long as the daemon runs. While the station is off air it
// still serves the pages, and answers other requests with the reason.
type httpServer struct {
	server  *http.Server
	url     string
	current atomic.Pointer[http.HandlerFunc]
}

func listen(p *plan, logger zerolog.Logger) (*httpServer, error) {
	listener, err := net.Listen("tcp", p.httpListen.String())
	if err != nil {
		return nil, fmt.Errorf("%w: choose another --listen", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	scheme := "http://"
	if p.httpTLS != nil {
		listener, scheme = tls.NewListener(listener, p.httpTLS), "https://"
	}
	s := &httpServer{url: scheme + net.JoinHostPort(p.httpHost, port)}
	s.refuse("this station is starting")
	mux := http.NewServeMux()
	console.Register(mux)
	join.RegisterPage(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { (*s.current.Load())(w, r) })
	s.server = &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		// Strangers can cause these lines at will.
		ErrorLog: log.New(logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second}), "", 0),
	}
	go func() { _ = s.server.Serve(listener) }() // it retries what can be retried, and otherwise ends at close
	return s, nil
}

// open serves until ctx ends, which also ends the requests under way. A station
// that is not healthy still shows what it knows, but takes no change.
func (s *httpServer) open(ctx context.Context, handler http.Handler, health func() error) {
	s.current.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch err, changes := health(), r.Method != http.MethodGet && r.Method != http.MethodHead; {
		case changes && errors.Is(err, provider.ErrNoSpace):
			httpapi.NoSpace(w, err.Error())
			return
		case err != nil && (changes || r.URL.Path == "/healthz"):
			httpapi.Unavailable(w, err.Error(), reopenAfter)
			return
		}
		request, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		handler.ServeHTTP(w, r.WithContext(request))
	})))
}

func (s *httpServer) refuse(why string) {
	s.current.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { httpapi.Unavailable(w, why, reopenAfter) })))
}

func (s *httpServer) close() { _ = s.server.Close() }
