package playout

import (
	"strings"
	"testing"

	"github.com/oddci/oddci/carousel"
)

// Each address has its base and its entry.
var addresses = map[string][2]string{
	"https://example.com":                  {"https://example.com/", ""},
	"https://example.com/tv":               {"https://example.com/tv/", ""},
	"https://example.com/tv/index.html":    {"https://example.com/tv/", "index.html"},
	"http://example.com/tv/a.php?from=b/c": {"http://example.com/tv/", "a.php?from=b/c"},
	"http://example.com#top":               {"http://example.com/", "#top"},
}

func TestURLsSplitIntoBaseAndEntry(t *testing.T) {
	for address, want := range addresses {
		app := carousel.Application{URL: address}
		if err := splitURL(&app); err != nil || [2]string{app.URL, app.Entry} != want {
			t.Errorf("%s gives %q and %q (%v)", address, app.URL, app.Entry, err)
		}
	}
}

// A receiver that joins the two gets the address back, but for a slash.
func FuzzURL(f *testing.F) {
	for address := range addresses {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		app := carousel.Application{URL: address}
		if splitURL(&app) != nil {
			return
		}
		base, ends := strings.CutSuffix(app.URL, "/")
		if !ends || app.URL+app.Entry != address && base+app.Entry != address {
			t.Errorf("%q gives %q and %q", address, app.URL, app.Entry)
		}
	})
}
