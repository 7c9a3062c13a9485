package console_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/console"
	"github.com/oddci/oddci/provider/httpapi"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/station/emulated"
)

const (
	audience = 20
	password = "correct horse"
)

func TestMain(m *testing.M) {
	dve.Main()
	m.Run()
}

var guest = sync.OnceValue(func() box.Blob {
	return testenv.Must(images.Load(context.Background(), images.Source{Programs: []string{"./testdata/guest"}})).Blobs[0]
})

// site is a real station with emulated boxes, and the client ana.
type site struct {
	*emulated.Station
	t       *testing.T
	url     string
	handler http.Handler
	away    atomic.Bool // the proxy before it finds no station
	// intercept, if set, takes the requests that change something.
	intercept atomic.Pointer[http.HandlerFunc]
}

func newSite(t *testing.T, channels ...controller.Channel) *site {
	t.Parallel()
	config := emulated.Config{Unpaced: true}
	config.Audience.Size, config.Station.Dir, config.Station.Sandbox.Workers = audience, t.TempDir(), 1
	config.Station.Controller.Channels = channels
	config.Station.Service = &station.Service{Listen: netip.MustParseAddrPort("127.0.0.1:0"), Addresses: func(uint16) []string { return nil }}
	broken := func(err error) {
		if !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	}
	s := &site{Station: testenv.Must(emulated.Start(t.Context(), config, broken)), t: t}
	t.Cleanup(func() { s.Close() })
	if _, _, err := s.Accounts.Add(t.Context(), "ana", account.Settings{Password: password}); err != nil {
		t.Fatal(err)
	}

	mux := http.NewServeMux()
	mux.Handle("/api/", httpapi.New(t.Context(), httpapi.Config{Provider: s.Provider, Accounts: s.Accounts, Tenants: s.Tenants, Gate: s.Gate, Disk: s.Disk}))
	console.Register(mux)
	s.handler = mux
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.away.Load() {
			http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
			return
		}
		if intercept := s.intercept.Load(); intercept != nil && r.Method != http.MethodGet {
			(*intercept)(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// folder writes files, by path, and returns where they are.
func (s *site) folder(files map[string]string) string {
	dir := s.t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			s.t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			s.t.Fatal(err)
		}
	}
	return dir
}

func (s *site) file(name, content string) string {
	return filepath.Join(s.folder(map[string]string{name: content}), name)
}

func (s *site) copyProgram() string  { return s.file("copy.wasm", string(builtin.Blob().Bytes)) }
func (s *site) guestProgram() string { return s.file("guest.wasm", string(guest().Bytes)) }
