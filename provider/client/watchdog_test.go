package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/client"
)

// pipes is a listener in memory, so that HTTP runs in virtual time.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { close(p); return nil }

func (pipes) Addr() net.Addr { return &net.UnixAddr{} }

// stalling is a station whose /healthz answers until it freezes.
type stalling struct {
	*client.Client
	ended  <-chan struct{}
	frozen atomic.Bool

	mu      sync.Mutex
	notices string
}

func (s *stalling) freeze() {
	s.frozen.Store(true)
	<-s.ended
}

func (s *stalling) said(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.notices, text)
}

func newStalling(t *testing.T, patience time.Duration, serve func(*stalling, http.ResponseWriter, *http.Request)) *stalling {
	s, listener := &stalling{ended: t.Context().Done()}, make(pipes)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.frozen.Load() {
			s.freeze()
		} else if r.URL.Path != "/healthz" {
			serve(s, w, r)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		listener <- far
		return near, nil
	}}
	s.Client = testenv.Must(client.New(client.Config{URL: "http://station", HTTP: &http.Client{Transport: transport}, Patience: patience, Stalled: func(notice string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.notices += notice
	}}))
	return s
}

// freezeMidway answers a job's status, takes a part of an upload and sends a part of the rest.
func freezeMidway(s *stalling, w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodHead:
		w.WriteHeader(http.StatusNotFound)
		return
	case r.Method == http.MethodPost:
		_, _ = io.CopyN(io.Discard, r.Body, 100_000)
	case strings.HasSuffix(r.URL.String(), uuid.Nil.String()):
		_, _ = io.WriteString(w, `{"state":"running"}`)
		return
	case r.URL.RawQuery == "":
		_, _ = io.WriteString(w, "{")
		w.(http.Flusher).Flush()
	}
	s.freeze()
}

func failure[T any](_ T, err error) error { return err }

func TestEveryCallToAFrozenStationEnds(t *testing.T) {
	ctx := context.Background()
	for name, call := range map[string]func(*stalling) error{
		"list":      func(s *stalling) error { return failure(s.List(ctx)) },
		"submit":    func(s *stalling) error { return failure(s.Submit(ctx, backend.JobSpec{})) },
		"long poll": func(s *stalling) error { return failure(s.Wait(ctx, uuid.Nil)) },
		"output":    func(s *stalling) error { return s.Output(ctx, uuid.Nil, io.Discard) },
		"blob":      func(s *stalling) error { return failure(io.ReadAll(testenv.Must(s.Get(ctx, box.Digest{})))) },
		"upload": func(s *stalling) error {
			_, _, err := s.Put(ctx, strings.NewReader(strings.Repeat("x", 1<<20)))
			return err
		},
	} {
		for patience, limit := range map[time.Duration]time.Duration{0: time.Minute, 5 * time.Second: 5 * time.Second, 150 * time.Second: 160 * time.Second} {
			synctest.Test(t, func(t *testing.T) {
				s, began := newStalling(t, patience, freezeMidway), time.Now()
				if err := call(s); !errors.Is(err, provider.ErrUnavailable) || time.Since(began) > limit || !s.said("does not answer") {
					t.Errorf("%s with patience %s: after %s: %v", name, patience, time.Since(began), err)
				}
			})
		}
	}
}

func TestABusyStationIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStalling(t, time.Second, func(s *stalling, w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodDelete {
				<-s.ended
				return
			}
			time.Sleep(4 * time.Minute)
			_, _ = io.WriteString(w, "{}")
		})
		if _, err := s.Submit(t.Context(), backend.JobSpec{}); err != nil || !s.said("slow to answer POST /jobs") {
			t.Errorf("a slow answer: %v", err)
		}
		if err := s.Delete(t.Context(), uuid.Nil); !errors.Is(err, provider.ErrUnavailable) {
			t.Errorf("an answer that never comes: %v", err)
		}
	})
}

func TestALongPollAndASlowReaderAreNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStalling(t, time.Second, func(_ *stalling, w http.ResponseWriter, r *http.Request) {
			state := "running"
			if r.URL.Query().Has("wait") {
				time.Sleep(20 * time.Second)
				state = "done"
			}
			_, _ = io.WriteString(w, `{"state":"`+state+`"}`)
		})
		testenv.Must(s.Wait(t.Context(), uuid.Nil))
		content := testenv.Must(s.Get(t.Context(), box.Digest{}))
		defer content.Close()
		time.Sleep(time.Hour)
		if _, err := io.ReadAll(content); err != nil || s.said("station") {
			t.Errorf("got %v, and the notices %q", err, s.notices)
		}
	})
}

func TestASubmissionThatWasTurnedAwayIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		s := newStalling(t, time.Minute, func(_ *stalling, w http.ResponseWriter, _ *http.Request) {
			if asked.Add(1) == 1 {
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			_, _ = io.WriteString(w, `{"code":"unavailable"}`)
		})
		if _, err := s.Submit(t.Context(), backend.JobSpec{}); err != nil || asked.Load() != 2 {
			t.Errorf("after %d requests: %v", asked.Load(), err)
		}
	})
}
