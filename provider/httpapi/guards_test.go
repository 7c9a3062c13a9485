package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/rest"
)

var notForForms = regexp.MustCompile(`[0-9a-f]{12}|Go package`)

func TestBadRequestsAreRefused(t *testing.T) {
	s, ctx := newStage(t), t.Context()
	admin := &visitor{stage: s, token: s.station.Tokens.Admin}
	for _, body := range []string{"", "{", "[]", `{"bloks":[]}`, `{"blocks":[]}`, `{"size":1e99}`, "{} {}"} {
		admin.expect(400, "POST", "/api/v1/jobs", body)
		admin.expect(400, "POST", "/api/v1/instances", body)
	}
	for _, path := range []string{"jobs/1", "jobs?limit=1001", "jobs?after=x", "boxes?state=off", "boxes/x", "blobs/x", "history?after=noon", "accounts?limit=0", "accounts?only=x"} {
		admin.expect(400, "GET", "/api/v1/"+path, "")
	}
	if answer := admin.expect(400, "POST", "/api/v1/instances", `{"size":1,"lifetime":3600}`); !strings.Contains(answer, "nanoseconds") {
		t.Errorf("a lifetime in seconds: %s", answer)
	}
	admin.expect(404, "GET", "/api/v2/jobs", "")
	admin.expect(413, "POST", "/api/v1/session", strings.Repeat(" ", maxRequest+1))
	_, _, err := s.admin.Put(ctx, strings.NewReader(strings.Repeat("x", maxUpload+1)))
	s.refused("a large blob", err, provider.ErrTooLarge)

	unsized := testenv.Must(http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/api/v1/blobs", io.MultiReader(strings.NewReader(strings.Repeat("x", maxUpload+1)))))
	unsized.Header.Set("Authorization", "Bearer "+admin.token)
	response := testenv.Must(http.DefaultClient.Do(unsized))
	if response.Body.Close(); response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a large blob of unknown length: %s", response.Status)
	}

	script := s.put(s.admin, "#!/bin/sh\n")
	for want, spoil := range map[string]func(*backend.BlockSpec){
		"it is a script":  func(b *backend.BlockSpec) { b.Image.Programs[box.WASI] = script },
		"no interpreter":  func(b *backend.BlockSpec) { b.Post.Program = script },
		"built for wasi":  func(b *backend.BlockSpec) { b.Image.Programs[box.Linux("arm")] = builtin.Blob().Digest },
		"common data":     func(b *backend.BlockSpec) { b.Image.Data = script },
		"upload it first": func(b *backend.BlockSpec) { b.Pre.Program = box.Digest{1} },
	} {
		spec := s.copyJob(s.admin, "input\n")
		spoil(&spec.Blocks[0])
		if _, err := s.admin.Submit(ctx, spec); !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		} else if problem, _ := errors.AsType[*rest.Problem](err); notForForms.MatchString(cmp.Or(problem.Plain, problem.Message)) {
			t.Errorf("a form would show %+v", *problem)
		}
	}
}

func TestSessions(t *testing.T) {
	const signIn = `{"name":"Client","password":"correct horse"}`
	s := newStage(t)
	s.user("client", account.Settings{Password: "correct horse"})
	browser := &visitor{stage: s, site: "cross-site"}
	browser.expect(403, "POST", "/api/v1/session", signIn)
	browser.site = "same-origin"
	browser.expect(200, "POST", "/api/v1/session", signIn)
	if !browser.cookie.HttpOnly || browser.cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %s", browser.cookie)
	}
	for _, browser.site = range []string{"cross-site", "same-site"} {
		for _, route := range s.handler.Load().routes() {
			if method, path, _ := strings.Cut(route.pattern, " "); method != http.MethodGet && method != http.MethodHead {
				browser.expect(403, method, strings.NewReplacer("{", "", "}", "").Replace(path), "")
			}
		}
	}

	s.stop()
	browser.site = "same-origin"
	browser.expect(503, "GET", "/healthz", "")
	browser.expect(503, "GET", "/api/v1/jobs", "")
	s.start()
	browser.expect(200, "GET", "/api/v1/jobs", "")

	// A session that was left open cannot be turned into lasting access.
	for range 30 { // without a guess, none counts toward a lockout
		browser.expect(401, "PATCH", "/api/v1/accounts/client", `{"password":"battery staple"}`)
		browser.expect(401, "POST", "/api/v1/accounts/client/token", "")
	}
	stolen := *browser
	browser.expect(200, "PATCH", "/api/v1/accounts/client", `{"password":"battery staple","old_password":"correct horse"}`)
	browser.expect(200, "GET", "/api/v1/session", "")
	stolen.expect(401, "GET", "/api/v1/session", "")

	browser.expect(200, "POST", "/api/v1/session", fmt.Sprintf(`{"token":%q}`, s.station.Tokens.Admin))
	copied := *browser
	browser.expect(204, "DELETE", "/api/v1/session", "")
	copied.expect(401, "GET", "/api/v1/session", "")
}
