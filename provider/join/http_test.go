package join_test

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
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

// under puts a path beneath /join, unless it is for televisions.
func under(path string) string {
	if strings.HasPrefix(path, join.TelevisionPath) {
		return path
	}
	return join.Path + path
}

// ask posts if there is a body, and wants a status.
func (s *station) ask(path, body string, h headers, status int) ([]byte, http.Header) {
	s.t.Helper()
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""]
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+under(path), strings.NewReader(body))
	testenv.Check(s.t, err)
	for name, value := range h {
		request.Header.Set(name, value)
	}
	request.Close = true // the station may restart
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
	var pass struct{ Box, Token string }
	testenv.Check(s.t, json.Unmarshal(answer, &pass))
	if pass.Box != id.String() || strings.Contains(string(answer), s.token("enrol.token")) {
		s.t.Errorf("the pass of %v is %s", id, answer)
	}
	return id, headers{"Oddci-Box": pass.Box, "Oddci-Pass": pass.Token}
}

func linkRequest(link string) string {
	_, code, _ := strings.Cut(link, "#link=")
	return fmt.Sprintf(`{"code":%q}`, code)
}

func TestWhoGetsAPass(t *testing.T) {
	t.Parallel()
	const ok, no = http.StatusOK, http.StatusForbidden
	for flag, want := range map[string]struct{ host, visitor int }{"off": {no, no}, "hosts": {ok, no}, "local": {ok, no}, "anyone": {ok, ok}} {
		t.Run(flag, func(t *testing.T) {
			var policy join.Policy
			testenv.Check(t, policy.UnmarshalText([]byte(flag)))
			s := serve(t, policy)
			_, key := newKey(t)
			host := bearer(s.addAccount("host", account.Host))
			s.ask("/pass", key, host, want.host)
			s.ask("/pass", key, host.with("Sec-Fetch-Site", "cross-site"), no)
			s.ask("/pass", key, nil, want.visitor) // from loopback, as through a proxy that adds no header
			s.ask("/pass", key, bearer(s.addAccount("client", account.Client)), want.visitor)
			if (s.link == "") != (policy == join.Off) {
				t.Errorf("the link is %q", s.link)
			}
		})
	}
}

func TestTheOperatorsLinkWorksOnceAndOnlyForLending(t *testing.T) {
	t.Parallel()
	s := serve(t, join.Hosts)
	s.ask("/link", `{"code":""}`, nil, http.StatusForbidden)
	_, header := s.ask("/link", linkRequest(s.link), nil, http.StatusNoContent)
	s.ask("/link", linkRequest(s.link), nil, http.StatusForbidden)
	cookie := testenv.Must(http.ParseSetCookie(header.Get("Set-Cookie")))
	browser := headers{"Cookie": cookie.Name + "=" + cookie.Value}
	if _, err := s.as(cookie.Value).Self(t.Context()); !errors.Is(err, account.ErrUnauthorized) {
		t.Errorf("the cookie as a token: %v", err)
	}
	s.ask("/control", "", headers{"Oddci-Box": box.ID{}.String(), "Oddci-Pass": cookie.Value}, http.StatusForbidden)
	s.stop()
	s.start()
	_, pass := s.getPass(browser)
	_, header = s.ask("/control", "", pass, http.StatusOK)
	pass = pass.with("Oddci-Pass", header.Get("Oddci-Pass")) // renewed
	s.ask("/control", "", pass, http.StatusOK)

	testenv.Must(s.RenewEnrolmentToken(t.Context(), account.Operator))
	_, key := newKey(t)
	s.ask("/pass", key, browser, http.StatusForbidden)
	s.ask("/control", "", pass, http.StatusForbidden)
}

func TestAStricterPolicyVoidsPasses(t *testing.T) {
	t.Parallel()
	s := serve(t, join.Anyone)
	_, visitors := s.getPass(nil)
	_, hosts := s.getPass(bearer(s.addAccount("host", account.Host)))
	for policy, want := range map[join.Policy]int{join.Hosts: http.StatusOK, join.Off: http.StatusForbidden} {
		s.stop()
		s.config.Join = policy
		s.start()
		s.ask("/control", "", visitors, http.StatusForbidden)
		s.ask("/control", "", hosts, want)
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
	for _, refused := range []headers{nil, host, other, other.with("Oddci-Box", id.String())} {
		s.ask("/control", "", refused, http.StatusForbidden)
		s.ask(image, "", refused, http.StatusForbidden)
	}
	_, err = s.ChangeAccount(t.Context(), "host", account.Settings{Disabled: new(true)})
	testenv.Check(t, err)
	s.ask("/control", "", pass, http.StatusForbidden)
}
