package join_test

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/join"
)

type headers map[string]string

func bearer(token string) headers { return headers{"Authorization": "Bearer " + token} }

func (h headers) with(name, value string) headers {
	more := maps.Clone(h)
	more[name] = value
	return more
}

// ask posts if there is a body, and wants a status.
func (s *station) ask(path, body string, h headers, status int) ([]byte, http.Header) {
	s.t.Helper()
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""]
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+join.Path+path, strings.NewReader(body))
	testenv.Check(s.t, err)
	for name, value := range h {
		request.Header.Set(name, value)
	}
	request.Host = h["Host"]
	response, err := http.DefaultClient.Do(request)
	testenv.Check(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if testenv.Check(s.t, err); response.StatusCode != status {
		s.t.Errorf("%s %s with %v: status %d, want %d: %.200q", method, path, h, response.StatusCode, status, answer)
	}
	return answer, response.Header
}

func newKey(t *testing.T) (box.ID, string) {
	key, _, err := ed25519.GenerateKey(nil)
	testenv.Check(t, err)
	return box.KeyID(key), fmt.Sprintf(`{"key":"%x"}`, key)
}

// getPass returns what a box with a new key shows.
func (s *station) getPass(as headers) (box.ID, headers) {
	id, body := newKey(s.t)
	answer, _ := s.ask("/pass", body, as, http.StatusOK)
	var pass struct{ Box, Owner, Token string }
	testenv.Check(s.t, json.Unmarshal(answer, &pass))
	if pass.Box != id.String() || strings.Contains(string(answer), s.token("enrol.token")) {
		s.t.Errorf("the pass of %v is %s", id, answer)
	}
	return id, headers{"Oddci-Box": pass.Box, "Oddci-Owner": pass.Owner, "Oddci-Pass": pass.Token}
}

func TestWhoGetsAPass(t *testing.T) {
	t.Parallel()
	const ok, no = http.StatusOK, http.StatusForbidden
	for policy, want := range map[join.Policy]struct{ host, local, remote int }{
		join.Off: {no, no, no}, "": {ok, no, no}, join.Hosts: {ok, no, no}, join.Local: {ok, ok, no}, join.Anyone: {ok, ok, ok},
	} {
		t.Run(string(policy), func(t *testing.T) {
			s := serve(t, policy)
			_, key := newKey(t)
			host := bearer(s.addAccount("host", account.Host)).with("Host", "station.test")
			s.ask("/pass", key, host, want.host)
			s.ask("/pass", key, host.with("Sec-Fetch-Site", "cross-site"), no)
			s.ask("/pass", key, nil, want.local)
			s.ask("/pass", key, headers{"Host": "localhost:8080"}, want.local)
			s.ask("/pass", key, bearer(s.addAccount("client", account.Client)), want.local)
			s.ask("/pass", key, headers{"Host": "station.test"}, want.remote)
			s.ask("/pass", key, headers{"X-Forwarded-For": "192.0.2.1"}, want.remote)
		})
	}
}

func TestTheAirNeedsAPassOfItsOwnBox(t *testing.T) {
	t.Parallel()
	s := serve(t, join.Hosts)
	host := bearer(s.addAccount("host", account.Host))
	id, pass := s.getPass(host)
	otherID, other := s.getPass(host)
	trust, err := keys.ReadPublic(s.config.Station.Dir + "/station.pub")
	testenv.Check(t, err)

	_, header := s.ask("/control", "", pass, http.StatusOK)
	image := "/images/" + s.put(s.Client, builtin.Blob().Bytes).String()
	s.ask(image, "", pass, http.StatusNotFound) // stored, but not on air
	s.ask("/images/x", "", pass, http.StatusBadRequest)
	instance, err := s.CreateInstance(t.Context(), provider.InstanceRequest{Image: builtin.Image(), Size: 1})
	testenv.Check(t, err)
	for listed := false; !listed && !t.Failed(); {
		var file []byte
		file, header = s.ask("/control", "", pass.with("If-None-Match", header.Get("ETag")), http.StatusOK)
		control, err := wire.VerifyControl(file, trust)
		testenv.Check(t, err)
		listed = control.Order(instance.ID) != nil
	}
	if code, _ := s.ask(image, "", pass, http.StatusOK); box.NewBlob(code).Digest != builtin.Blob().Digest {
		t.Errorf("the image is %q", code)
	}

	testenv.Check(t, s.Ban(t.Context(), otherID))
	for _, refused := range []headers{nil, host, other, other.with("Oddci-Box", id.String()), pass.with("Oddci-Owner", account.Operator)} {
		s.ask("/control", "", refused, http.StatusForbidden)
		s.ask(image, "", refused, http.StatusForbidden)
	}
	_, err = s.ChangeAccount(t.Context(), "host", account.Settings{Disabled: new(true)})
	testenv.Check(t, err)
	s.ask("/control", "", pass, http.StatusForbidden)
}
