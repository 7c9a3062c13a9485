package join_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/emulator/tv"
	"github.com/oddci/oddci/emulator/tv/tvtest"
	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/join"
	"github.com/oddci/oddci/station/daemon"
)

const setPassPath = join.TelevisionPath + "pass"

func TestASetsPassFetchesNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, join.Anyone, func(c *daemon.Config) { c.HbbTV.URL = "https://station.example.org" })
	_, key := newKey(t)
	answer, header := s.ask(setPassPath, key, nil, http.StatusOK)
	var pass struct{ Box, Token string }
	testenv.Check(t, json.Unmarshal(answer, &pass))
	if header.Get("Access-Control-Allow-Origin") != "*" {
		t.Error("a broadcaster's application cannot read its pass")
	}
	shown := headers{"Oddci-Box": pass.Box, "Oddci-Pass": pass.Token}
	s.ask("/control", "", shown, http.StatusForbidden)
	s.ask("/images/"+builtin.Blob().Digest.String(), "", shown, http.StatusForbidden)
	s.ask(setPassPath, `{"key":"04`+strings.Repeat("01", 64)+`"}`, nil, http.StatusBadRequest) // no point of the curve
	serve(t, join.Anyone).ask(setPassPath, key, nil, http.StatusNotFound)
}

func TestSetsGetPassesAtALimitedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStillStation()
		_, key := newKey(t)
		first := s.count(http.MethodPost, setPassPath, key, "192.0.2.1:1")
		time.Sleep(3 * time.Minute)
		later, crowd := s.count(http.MethodPost, setPassPath, key, "192.0.2.1:2"), 0
		time.Sleep(time.Minute)
		for i := range 100 {
			crowd += s.count(http.MethodPost, setPassPath, key, fmt.Sprintf("198.51.100.%d:1", i))
		}
		if first != 60 || later != 3 || crowd != 1000 {
			t.Errorf("an address got %d passes and %d in three minutes, and a crowd %d", first, later, crowd)
		}
	})
}

func TestASetOutlastsItsPassUntilItIsBanned(t *testing.T) {
	t.Parallel()
	s := serve(t, join.Off)
	s.stop() // it has found a free port
	s.config.HbbTV.URL, s.config.PassLifetime = s.url, 4*time.Second
	s.start()
	viewer := tvtest.Watch(t, tvtest.Serve(t, tv.Config{Tuner: s.config.To[0], Allow: []string{s.url}}))
	viewer.Press("ok")
	viewer.Wait(`document.getElementById("log").textContent.split("Connected to the station").length > 2`)
	var audience provider.BoxPage
	eventually(t, "the set is counted", func() bool {
		audience = testenv.Must(s.Boxes(t.Context(), provider.BoxQuery{}))
		return len(audience.Boxes) == 1
	})
	testenv.Check(t, s.Ban(t.Context(), audience.Boxes[0].ID))
	viewer.Shows("log", "the operator has banned this box")
}

func TestATabWithoutEd25519Computes(t *testing.T) {
	t.Parallel()
	s := serve(t, join.Anyone)
	tab := s.open(browsertest.Start(t))
	// The box's thread is out of the page's reach, so this stores the key that such a browser would make.
	browsertest.Eval[bool](tab.Tab, `import("/join/box/identity.js").then(async ({ boot }) => {
		const real = crypto.subtle.generateKey.bind(crypto.subtle);
		crypto.subtle.generateKey = (kind, ...rest) => kind.name === "Ed25519" ? Promise.reject(new Error("unknown")) : real(kind, ...rest);
		return !!(await boot(0));
	})`)
	tab.Do(chromedp.Reload())
	tab.start(t)
	instance := s.provision(s.Client, builtin.Blob(), nil, 1)
	if _, output := s.finish(s.submit(s.Client, instance, backend.BlockSpec{Input: upTo(3)})); string(output) != "1\n2\n3\n" {
		t.Errorf("the output is %q", output)
	}
}

func TestWordsAreReadOrRefusedByLine(t *testing.T) {
	for text, want := range map[string]string{
		"agree: Yes\n":                      "map[agree:Yes]",
		"\ufeff\r\nDecline: No\r\n":         "map[decline:No]",
		"about: |\n  Eins\n  Zwei\n":        "map[about:Eins\nZwei]",
		"":                                  "has no texts",
		"agree: Ja\nyes: Ja\n":              `line 2: "yes" is not one of about, agree`,
		"agree: Ja\nAgree: Oui\n":           "line 2: agree is given twice",
		"agree:\n":                          "the value is missing",
		"tasks: Erledigt: \n":               "put a text in quotes",
		"close: " + strings.Repeat("ü", 61): "61 characters: give 1 to 60",
	} {
		path := filepath.Join(t.TempDir(), "words.yaml")
		testenv.Check(t, os.WriteFile(path, []byte(text), 0o600))
		if words, err := join.ReadWords(path); !strings.Contains(fmt.Sprint(words, err), want) {
			t.Errorf("%q gives %v, %v; want %q", text, words, err, want)
		}
	}
}

func FuzzWords(f *testing.F) {
	f.Add("title: &a Titel\nabout: *a\n")
	path := filepath.Join(f.TempDir(), "words.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		testenv.Check(t, os.WriteFile(path, []byte(text), 0o600))
		words, _ := join.ReadWords(path)
		for key, word := range words {
			if word == "" {
				t.Errorf("%s is empty", key)
			}
		}
	})
}
