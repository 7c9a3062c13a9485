package daemon

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/console"
	"github.com/oddci/oddci/internal/httpapi/rest"
	"github.com/oddci/oddci/internal/join"
	"github.com/oddci/oddci/provider"
)

const (
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
)

// front is the HTTP listener. It outlives each spell on air, and between them serves
// the pages, and tells them and other callers why it cannot help.
type front struct {
	server  *http.Server
	url     string
	current atomic.Pointer[http.HandlerFunc]
}

func listen(p *plan, logger zerolog.Logger) (*front, error) {
	listener, err := net.Listen("tcp", p.httpListen.String())
	if err != nil {
		return nil, fmt.Errorf("%w: choose another --listen", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	scheme := "http://"
	if p.httpTLS != nil {
		listener, scheme = tls.NewListener(listener, p.httpTLS), "https://"
	}
	f := &front{url: scheme + net.JoinHostPort(p.httpHost, port)}
	f.refuse("this station is starting")
	mux := http.NewServeMux()
	console.Register(mux)
	join.RegisterPage(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { (*f.current.Load())(w, r) })
	f.server = &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		// Strangers can cause these lines at will.
		ErrorLog: log.New(logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second}), "", 0),
	}
	go func() { _ = f.server.Serve(listener) }() // it retries what can be retried, and otherwise ends at close
	return f, nil
}

// open serves until ctx ends, which also ends the requests under way. A station
// that is not healthy still shows what it knows, but takes no change.
func (f *front) open(ctx context.Context, handler http.Handler, health func() error) {
	f.current.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch err, changes := health(), r.Method != http.MethodGet && r.Method != http.MethodHead; {
		case changes && errors.Is(err, provider.ErrNoSpace):
			writeProblem(w, http.StatusInsufficientStorage, err.Error())
			return
		case err != nil && (changes || r.URL.Path == "/healthz"):
			unavailable(w, err.Error())
			return
		}
		request, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		handler.ServeHTTP(w, r.WithContext(request))
	})))
}

func (f *front) refuse(why string) {
	f.current.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { unavailable(w, why) })))
}

// unavailable sets Retry-After, from which a client knows that nothing was done.
func unavailable(w http.ResponseWriter, why string) {
	w.Header().Set("Retry-After", strconv.Itoa(int(reopenAfter.Seconds())))
	writeProblem(w, http.StatusServiceUnavailable, why)
}

func writeProblem(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(rest.Problem{Code: rest.CodeOf(status), Message: why})
}

func (f *front) close() { _ = f.server.Close() }
