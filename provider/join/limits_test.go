package join_test

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/admission"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/join"
)

// stillStation has one edition for ever, and nobody signs in. It suits virtual time.
type stillStation struct{ http.Handler }

func newStillStation() (s stillStation) {
	nobody := func(*http.Request) (account.Account, error) { return account.Account{}, account.ErrUnauthorized }
	mux := http.NewServeMux()
	join.Register(mux, join.Config{Policy: join.Anyone, Air: s, Gate: s, Caller: nobody, Televisions: &join.Televisions{}})
	return stillStation{mux}
}

func (stillStation) Pass(_ box.ID, lender admission.Lender, expires time.Time) string {
	return fmt.Sprint(lender.Network, " for ", time.Until(expires))
}
func (stillStation) TelevisionPass(box.ID, string, time.Time) string { return "a set's pass" }
func (stillStation) CheckPass(token string, _ box.ID) (admission.Lender, error) {
	return admission.Lender{Network: token}, nil
}
func (stillStation) Banned(box.ID) bool { return false }
func (stillStation) Edition() *controller.Edition {
	load := func(ctx context.Context) (box.Blob, error) { return builtin.Blob(), ctx.Err() }
	return &controller.Edition{Serial: 7, Images: map[box.Digest]func(context.Context) (box.Blob, error){builtin.Blob().Digest: load}}
}

func (s stillStation) status(method, path, body, from string) int {
	request, answer := httptest.NewRequest(method, under(path), strings.NewReader(body)), httptest.NewRecorder()
	request.RemoteAddr = from
	request.Header = http.Header{"Oddci-Box": {box.ID{2}.String()}, "Oddci-Pass": {"pass"}, "If-None-Match": {`"7"`}}
	s.ServeHTTP(answer, request)
	return answer.Code
}

// count repeats a request until it is throttled.
func (s stillStation) count(method, path, body, from string) (granted int) {
	for granted < 1000 && s.status(method, path, body, from) != http.StatusTooManyRequests {
		granted++
	}
	return granted
}

func TestPassesAndDownloadsAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStillStation()
		_, key := newKey(t)
		for _, step := range []struct {
			after time.Duration
			from  string
			want  int
		}{
			{0, "192.0.2.1:1", 30}, {0, "192.0.2.1:2", 0}, {0, "192.0.2.2:1", 30}, {41 * time.Second, "192.0.2.1:1", 2}, {time.Hour, "192.0.2.1:1", 30},
			{0, "[2001:db8::1]:1", 30}, {0, "[2001:db8::2]:1", 0},
		} {
			time.Sleep(step.after)
			if got := s.count(http.MethodPost, "/pass", key, step.from); got != step.want {
				t.Errorf("%+v: got %d passes", step, got)
			}
		}
		if got := s.count(http.MethodGet, "/images/"+builtin.Blob().Digest.String(), "", ""); got != 32 {
			t.Errorf("a box got %d downloads at once", got)
		}
	})
}

// FuzzPassRequest holds that a pass is only ever made for a key that the request names.
func FuzzPassRequest(f *testing.F) {
	for _, body := range []string{"", "{", `{"key":"00"}`, `{"key":"` + strings.Repeat("00", 1<<10) + `"}`, `{"key":"` + strings.Repeat("aB", 32) + `"}`} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		var asked struct{ Key string }
		fault := json.NewDecoder(io.LimitReader(strings.NewReader(body), 1<<10)).Decode(&asked)
		key, err := hex.DecodeString(asked.Key)
		answer := httptest.NewRecorder()
		newStillStation().ServeHTTP(answer, httptest.NewRequest(http.MethodPost, join.Path+"/pass", strings.NewReader(body)))
		if fault != nil || err != nil || len(key) != ed25519.PublicKeySize {
			if answer.Code != http.StatusBadRequest {
				t.Errorf("status %d", answer.Code)
			}
		} else if !strings.Contains(answer.Body.String(), box.KeyID(key).String()) {
			t.Errorf("the answer is %s", answer.Body)
		}
	})
}

func TestAVisitorsPassIsRenewedForItsRealAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for from, want := range map[string]string{"192.0.2.1:1": "192.0.2.1", "[::ffff:192.0.2.1]:1": "192.0.2.1", "[2001:db8::1:2]:1": "2001:db8::/64"} {
			request, answer := httptest.NewRequest(http.MethodGet, join.Path+"/control", nil), httptest.NewRecorder()
			request.RemoteAddr = from
			request.Header = http.Header{"Oddci-Box": {box.ID{2}.String()}, "Oddci-Pass": {"198.51.100.1"}, "X-Forwarded-For": {"203.0.113.1"}}
			newStillStation().ServeHTTP(answer, request)
			if got := answer.Header().Get("Oddci-Pass"); got != want+" for 1h0m0s" {
				t.Errorf("from %s the pass is %q", from, got)
			}
		}
	})
}

func TestALinkExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for wait, want := range map[time.Duration]int{59 * time.Minute: http.StatusNoContent, 61 * time.Minute: http.StatusForbidden} {
			mux, link := http.NewServeMux(), join.NewLink()
			join.Register(mux, join.Config{Link: link, Gate: stillStation{}})
			time.Sleep(wait)
			if got := (stillStation{mux}).status(http.MethodPost, "/link", linkRequest(link.URL("")), ""); got != want {
				t.Errorf("after %v: status %d", wait, got)
			}
		}
	})
}

func TestARequestForTheSameControlFileIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		if status := newStillStation().status(http.MethodGet, "/control", "", ""); status != http.StatusNotModified || time.Since(start) != 25*time.Second {
			t.Errorf("status %d after %v", status, time.Since(start))
		}
	})
}
