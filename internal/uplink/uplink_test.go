package uplink

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
)

var savedTokens = map[string]string{
	"a.B-1":                               "a.B-1",
	"\r\n  a.B-1 \r\n\r\n":                "a.B-1",
	"\ufeff\"a.B-1\"\u00a0\n":             "a.B-1",
	"\xff\xfea\x00.\x00B\x00\r\x00\n\x00": "a.B",
	"":                                    "",
	"one two":                             "",
	"a\x00b\x00":                          "",
	strings.Repeat("a", 5000):             "",
}

func FuzzReadTokenHoweverSaved(f *testing.F) {
	for saved := range savedTokens {
		f.Add(saved)
	}
	path := filepath.Join(f.TempDir(), "token")
	f.Fuzz(func(t *testing.T, saved string) {
		read := func(text string) (string, error) {
			testenv.Check(t, os.WriteFile(path, []byte(text), 0o600))
			return ReadToken(path)
		}
		got, err := read(saved)
		if want, known := savedTokens[saved]; known && got != want || (err == nil) != (got != "") {
			t.Errorf("%.20q gives %q, %v; want %q", saved, got, err, want)
		}
		if again, _ := read(got); again != got || len(got) > maxTokenFile {
			t.Errorf("%q reads back as %q", got, again)
		}
	})
}

func TestATokenFileThatIsBeingReplacedLosesNoToken(t *testing.T) {
	token := Token{Value: "old", File: filepath.Join(t.TempDir(), "token")}
	if changed, err := token.reload(); changed || err == nil {
		t.Errorf("a missing file: %v, %v", changed, err)
	}
	for _, step := range [][2]string{{"", "old"}, {"two words", "old"}, {"new\r\n", "new"}} {
		testenv.Check(t, os.WriteFile(token.File, []byte(step[0]), 0o600))
		if changed, _ := token.reload(); token.Value != step[1] || changed != (step[1] == "new") {
			t.Errorf("after %q the token is %q, changed: %v", step[0], token.Value, changed)
		}
	}
}

func TestBackoffIsBoundedAndSpread(t *testing.T) {
	for _, attempts := range []int{0, 3, 64, 1 << 30} {
		seen := map[int64]bool{}
		for range 100 {
			delay := (&backoff{attempts: attempts}).next(false, time.Second)
			if delay < firstRetry/4 || delay > lastRetry {
				t.Fatalf("after %d attempts it waits %v", attempts, delay)
			}
			seen[delay.Milliseconds()] = true
		}
		if len(seen) < 20 {
			t.Errorf("after %d attempts it has only %d delays", attempts, len(seen))
		}
	}
}

func TestARefusedBoxWaitsLonger(t *testing.T) {
	var b backoff
	for attempt := 1; attempt < 100; attempt++ {
		if delay := b.next(true, 0); delay > lastRefusal || attempt > 10 && delay < lastRefusal/4 {
			t.Fatalf("refusal %d waits %v", attempt, delay)
		}
	}
	if b.next(false, 0) > lastRetry {
		t.Error("a station that is down should be tried as often as before")
	}
}

// A station that has restarted airs a short window, since it knows no box yet.
func TestAnAudienceKeepsToTheRejoinWindowThroughALongOutage(t *testing.T) {
	const boxes, window = 100_000, 100 * time.Second
	var attempts [50]int // in each tenth of a window
	for range boxes {
		var b backoff
		for at := b.next(false, window); at < 5*window; at += b.next(false, time.Second) {
			attempts[at/(window/10)]++
		}
	}
	for i, n := range attempts {
		if share := float64(n) / (boxes / 10); share < 0.4 || share > 1.6 {
			t.Errorf("at %d s boxes try at %.1f times the rate", 10*i, share)
		}
	}
}
