package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/client"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/station/emulated"
)

const (
	audience  = 20
	maxUpload = 1 << 20
)

func TestMain(m *testing.M) {
	dve.Main()
	m.Run()
}

// stage is a real station with emulated boxes. Every answer that passes through its
// clients is held to the OpenAPI document.
type stage struct {
	*testing.T
	dir, url string
	station  *station.Station
	handler  atomic.Pointer[Handler]
	stop     func()
	contract *contract
	admin    *client.Client
}

func newStage(t *testing.T) *stage {
	t.Parallel()
	s := &stage{T: t, contract: newContract(t), dir: t.TempDir()}
	s.start()
	t.Cleanup(func() { s.stop() })
	s.admin = s.client(s.station.Tokens.Admin)
	return s
}

// start comes back at the same address after stop.
func (s *stage) start() {
	config := emulated.Config{Unpaced: true}
	config.Audience.Size, config.Station.Dir, config.Station.Sandbox.Workers = audience, s.dir, 1
	config.Station.Service = &station.Service{Listen: netip.MustParseAddrPort("127.0.0.1:0"), Addresses: func(uint16) []string { return nil }}
	running := testenv.Must(emulated.Start(s.Context(), config, func(error) {}))
	ctx, cancel := context.WithCancel(s.Context())
	s.station = running.Station
	s.handler.Store(New(ctx, Config{
		Provider: running.Provider, Accounts: running.Accounts, Tenants: running.Tenants, Gate: running.Gate, Disk: running.Disk, MaxUpload: maxUpload,
	}))
	s.stop = func() {
		cancel()
		running.Close()
	}
	if s.url == "" {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.handler.Load().ServeHTTP(w, r) }))
		s.Cleanup(server.Close)
		s.url = server.URL
	}
}

func (s *stage) client(token string) *client.Client {
	return testenv.Must(client.New(client.Config{URL: s.url, Token: token, HTTP: &http.Client{Transport: s.contract}}))
}

func (s *stage) user(name string, settings account.Settings) *client.Client {
	return s.client(testenv.Must(s.admin.AddAccount(s.Context(), name, settings)))
}

func (s *stage) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stage) refused(what string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// until has no deadline of its own, so a slow machine cannot fail it.
func (s *stage) until(done func() bool) {
	for !done() {
		time.Sleep(20 * time.Millisecond)
	}
}

func (s *stage) put(c *client.Client, content string) box.Digest {
	s.Helper()
	digest, _, err := c.Put(s.Context(), strings.NewReader(content))
	s.check(err)
	return digest
}

// copyJob uploads a job whose output is its input.
func (s *stage) copyJob(c *client.Client, input string) backend.JobSpec {
	s.put(c, string(builtin.Blob().Bytes))
	block := backend.BlockSpec{Name: "copy", Image: builtin.Image(), Input: backend.Input{File: s.put(c, input)}}
	return backend.JobSpec{Name: "copy", Size: 3, Blocks: []backend.BlockSpec{block}}
}

// stuckJob runs until it is cancelled, since no box suits it.
func (s *stage) stuckJob(c *client.Client, size int) backend.JobSpec {
	spec := s.copyJob(c, "never\n")
	spec.Size, spec.Blocks[0].Require = size, testenv.Must(box.ParseRequirements("mem>=1e9"))
	return spec
}

func (s *stage) finish(c *client.Client, spec backend.JobSpec) (uuid.UUID, string) {
	s.Helper()
	job, err := c.Submit(s.Context(), spec)
	s.check(err)
	if status := testenv.Must(c.Wait(s.Context(), job)); status.State != backend.Done {
		s.Fatalf("the job is %s: %s", status.State, status.Error)
	}
	var output bytes.Buffer
	s.check(c.Output(s.Context(), job, &output))
	return job, output.String()
}

// visitor is a browser: it keeps a cookie, and says where a request comes from.
type visitor struct {
	*stage
	site   string
	cookie *http.Cookie
	token  string

	contentType string // of what it sends, unless that is JSON
}

func (v *visitor) expect(want int, method, path, body string) string {
	v.Helper()
	request := testenv.Must(http.NewRequestWithContext(context.Background(), method, v.url+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", cmp.Or(v.contentType, "application/json"))
	if v.site != "" {
		request.Header.Set("Sec-Fetch-Site", v.site)
	}
	if v.cookie != nil {
		request.AddCookie(v.cookie)
	}
	if v.token != "" {
		request.Header.Set("Authorization", "Bearer "+v.token)
	}
	response := testenv.Must(v.contract.RoundTrip(request))
	defer response.Body.Close()
	var answer bytes.Buffer
	testenv.Must(answer.ReadFrom(response.Body))
	if response.StatusCode != want {
		v.Errorf("%s %s: got %s %.200s, want %d", method, path, response.Status, &answer, want)
	}
	for _, cookie := range response.Cookies() {
		v.cookie = cookie
	}
	return answer.String()
}

func together(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}
