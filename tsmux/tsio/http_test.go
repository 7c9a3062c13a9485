package tsio

import (
	"bytes"
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icholy/digest"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

// tuneHTTP tunes to a server of the test's own. In address, HOST stands for that.
func tuneHTTP(t *testing.T, address string, applicationType uint16, serve http.HandlerFunc) (io.Reader, *sharedLog) {
	server, logged := httptest.NewServer(serve), new(sharedLog)
	t.Cleanup(server.Close)
	ctx, cancel := context.WithTimeout(zerolog.New(logged).WithContext(t.Context()), time.Minute)
	t.Cleanup(cancel)
	return testenv.Must(Tune(ctx, strings.Replace(address, "HOST", server.Listener.Addr().String(), 1), TuneConfig{ApplicationType: applicationType})), logged
}

// servePIDs plays a channel as SAT>IP and Tvheadend do, at ten times its speed.
func servePIDs(c channel, asked chan<- []tsmux.PID) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var pids []tsmux.PID
		for number := range strings.SplitSeq(strings.Replace(r.FormValue("pids"), "all", "8192", 1), ",") {
			pids = append(pids, tsmux.PID(testenv.Must(strconv.Atoi(number))))
		}
		asked <- pids
		for mux := c.mux(); sleep(r.Context(), 10*time.Millisecond); {
			_, _ = w.Write(filtered(mux, pids))
			w.(http.Flusher).Flush()
		}
	}
}

func TestServersAreAskedOnlyForThePIDsThatAreNeeded(t *testing.T) {
	const satIP = "http://HOST/?src=1&freq=12402&pol=v&msys=dvbs&sr=27500"
	c := channel{programs: 4, wanted: 3}
	for name, test := range map[string]struct {
		address         string
		applicationType uint16
		first, last     []tsmux.PID
	}{
		"SAT>IP":    {satIP, wantedType, []tsmux.PID{0}, c.needed()},
		"Tvheadend": {"http://HOST/stream/mux/1f", wantedType, []tsmux.PID{0}, c.needed()},
		"given":     {satIP + "&pids=0,7", wantedType, []tsmux.PID{0, 7}, []tsmux.PID{0, 7}},
		"a tool":    {satIP, 0, []tsmux.PID{allPIDs}, []tsmux.PID{allPIDs}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			asked := make(chan []tsmux.PID, 100)
			in, logged := tuneHTTP(t, test.address, test.applicationType, servePIDs(c, asked))
			go func() {
				_, _ = io.Copy(io.Discard, in)
				asked <- nil
			}()
			pids := <-asked
			if !slices.Equal(pids, test.first) {
				t.Errorf("it began with %v", pids)
			}
			for ; !slices.Equal(pids, test.last); pids = <-asked {
				if pids == nil || len(pids) > maxFilters || slices.ContainsFunc(pids, func(pid tsmux.PID) bool { return pid%100 == 1 }) {
					t.Fatalf("it asked for %v", pids)
				}
			}
			if logged.String() != "" {
				t.Error(logged)
			}
		})
	}
}

// An HDHomeRun answers 503 while its tuners are busy.
func TestHTTPReconnectsAndKeepsItsSecrets(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	in, logged := tuneHTTP(t, "http://me:SECRET@HOST/auto/ch473000000?token=SECRET", 0, func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 1, 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 4:
			w.WriteHeader(http.StatusNotFound)
		default:
			w.(http.Flusher).Flush()
			_, _ = w.Write(packets(3))
		}
	})
	if got := testenv.Must(io.ReadAll(io.LimitReader(in, 6*tsmux.PacketSize))); !bytes.Equal(got, bytes.Repeat(packets(3), 2)) {
		t.Errorf("got %d bytes", len(got))
	}
	if text := logged.String(); strings.Count(text, "tuners are busy") != 1 || !strings.Contains(text, "has ended") || strings.Contains(text, "SECRET") {
		t.Error(text)
	}
}

func TestAFileIsResumedAndEnds(t *testing.T) {
	t.Parallel()
	want := packets(100)
	in, _ := tuneHTTP(t, "http://HOST/moved", 0, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/file.ts", http.StatusFound)
		case r.Header.Get("Range") == "":
			w.Header().Set("Content-Length", fmt.Sprint(len(want)))
			_, _ = w.Write(want[:1000])
		default:
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(want))
		}
	})
	if got := testenv.Must(io.ReadAll(in)); !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func askForPassword(w http.ResponseWriter, r *http.Request) {
	hash := func(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }
	_, password, _ := r.BasicAuth()
	allowed, challenge := password == "SEC/RET", `Basic realm="tv"`
	if r.URL.Path == "/digest" {
		c, err := digest.ParseCredentials(r.Header.Get("Authorization"))
		allowed = err == nil && c.Response == hash(hash("me:tv:SEC/RET")+":n:00000001:"+c.Cnonce+":auth:"+hash("GET:/digest"))
		challenge = `Digest realm="tv", qop="auth", nonce="n", opaque="o"`
	}
	if !allowed {
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	}
	_, _ = w.Write(packets(1))
}

func TestPasswords(t *testing.T) {
	for _, path := range []string{"/basic", "/digest"} {
		in, _ := tuneHTTP(t, "http://me:SEC%2FRET@HOST"+path, 0, askForPassword)
		if got, err := io.ReadAll(in); !bytes.Equal(got, packets(1)) {
			t.Errorf("%s: got %d bytes: %v", path, len(got), err)
		}
	}
}

func TestHTTPRefusalsNameTheCause(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(askForPassword))
	defer other.Close()
	secure := httptest.NewUnstartedServer(nil)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	for want, serve := range map[string]http.Handler{
		"404 Not Found":      http.NotFoundHandler(),
		"user and password":  http.RedirectHandler(other.URL, http.StatusFound), // which must not get the password
		"without end":        http.RedirectHandler("/", http.StatusFound),
		"SSL_CERT_FILE":      http.RedirectHandler(secure.URL, http.StatusFound),
		"page or a playlist": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }),
	} {
		in, _ := tuneHTTP(t, "http://me:SEC%2FRET@HOST/", 0, serve.ServeHTTP)
		if _, err := io.ReadAll(in); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SEC") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := Open(t.Context(), "http://me:SEC/RET@127.0.0.1/"); err == nil || !strings.Contains(err.Error(), "%2F") || strings.Contains(err.Error(), "SEC") {
		t.Error(err)
	}
}
