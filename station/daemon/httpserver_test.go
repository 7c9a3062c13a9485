package daemon

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/testenv"
)

func TestOffAirThePagesAreServedAndToldWhy(t *testing.T) {
	f := testenv.Must(listen(testenv.Must(Network{Listen: "127.0.0.1:0", NATSListen: "127.0.0.1:0"}.plan("")), zerolog.Nop()))
	defer f.close()
	f.refuse("this station is standing by")
	const why = `503 {"code":"unavailable","error":"this station is standing by"}`
	for path, want := range map[string]string{
		"/": "200 <!doctype", "/console/main.js": "200 //", "/join": "200 <!doctype", "/join/page.js": "200 //",
		"/healthz": why, "/api/v1/session": why, "/join/visitor": why,
	} {
		response := testenv.Must(http.Get(f.url + path))
		got := response.Status[:4] + string(testenv.Must(io.ReadAll(response.Body)))
		if response.Body.Close(); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %.80q, want %q", path, got, want)
		}
	}
}
