package tv

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

//go:embed web/page web/terminal
var web embed.FS

const updateInterval = 100 * time.Millisecond

// pageHandler serves the set's page and its controls, to that page alone.
func (s *Set) pageHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		name := cmp.Or(r.URL.Path[1:], "index.html")
		content, err := web.ReadFile("web/page/" + name)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", contentType(name))
		_, _ = w.Write(content)
	})
	mux.HandleFunc("GET /state", s.serveState)
	mux.HandleFunc("POST /keys/{key}", func(w http.ResponseWriter, r *http.Request) {
		press, known := ownKeys[r.PathValue("key")]
		if !known {
			http.NotFound(w, r)
			return
		}
		s.receive(press)
	})
	mux.HandleFunc("POST /programs/{number}", func(w http.ResponseWriter, r *http.Request) {
		program, err := strconv.ParseUint(r.PathValue("number"), 10, 16)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		s.receive(func(on *reception) { on.selectByViewer(uint16(program)) })
	})
	mux.HandleFunc("POST /allow", func(w http.ResponseWriter, r *http.Request) {
		if err := s.broadband.allow(r.URL.Query().Get("url")); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A link may lead here. Nothing else from outside may, since even reading the state switches the set on.
		from, isLink := r.Header.Get("Sec-Fetch-Site"), r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
		if from != "" && from != "same-origin" && from != "none" && !isLink {
			http.Error(w, "Only the set's own page may ask for this", http.StatusForbidden)
			return
		}
		// frame-src also keeps an application from taking its frame to another site.
		_, at := siteOf(r)
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'; frame-src "+at.origin("*"))
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}

// ownKeys are those of the remote control that no application gets.
var ownKeys = map[string]func(*reception){
	"text":     func(r *reception) { r.terminal.Teletext() },
	"exit":     func(r *reception) { r.terminal.Exit() },
	"next":     func(r *reception) { r.zap(1) },
	"previous": func(r *reception) { r.zap(-1) },
}

// serveState keeps the set on, and sends its state and log as server-sent events.
func (s *Set) serveState(w http.ResponseWriter, r *http.Request) {
	_, at := siteOf(r)
	ctx, on := s.switchOn(r.Context())
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event string, data []byte) { fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, data) }
	ticker := time.NewTicker(updateInterval)
	defer ticker.Stop()
	for sent := []byte(nil); ctx.Err() == nil; <-ticker.C {
		now, log := s.takeUpdate(on, at)
		if encoded, _ := json.Marshal(now); !bytes.Equal(encoded, sent) {
			send("state", encoded)
			sent = encoded
		}
		for _, e := range log {
			encoded, _ := json.Marshal(e)
			send("entry", encoded)
		}
		_ = http.NewResponseController(w).Flush() // a failure ends the context
	}
	send("replaced", []byte("{}"))
}

func (s *Set) takeUpdate(on *reception, at site) (now state, log []entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	on.terminal.Advance(on.now())
	now = s.state(on, at)
	log, on.log = on.log, nil
	return now, log
}
