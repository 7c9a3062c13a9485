package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/oddci/oddci/provider/console"
)

func TestPagesAreServedUnderThePolicyAndRevalidated(t *testing.T) {
	mux := http.NewServeMux()
	console.Register(mux)
	get := func(path, etag string) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set("If-None-Match", etag)
		mux.ServeHTTP(answer, request)
		return answer
	}
	for path, kind := range map[string]string{"/": "text/html", "/console/main.js": "text/javascript", "/console/style/base.css": "text/css"} {
		header := get(path, "").Header()
		policy := header.Get("Content-Security-Policy")
		if !strings.HasPrefix(header.Get("Content-Type"), kind) || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the header %v", path, header)
		}
		if again := get(path, header.Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s is sent again, with status %d", path, again.Code)
		}
	}
	for _, path := range []string{"/elsewhere", "/console/", "/console/lib", "/console/console.go"} {
		if answer := get(path, ""); answer.Code != http.StatusNotFound {
			t.Errorf("%s has status %d", path, answer.Code)
		}
	}
}
