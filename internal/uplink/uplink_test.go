package uplink

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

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

func TestBackoffIsBoundedAndSpread(t *testing.T) {
	for _, attempt := range []int{1, 3, 64, 1 << 30} {
		seen := map[int64]bool{}
		for range 100 {
			delay := new(dialer).backoff(attempt)
			if delay < firstRetry/4 || delay > lastRetry {
				t.Fatalf("attempt %d waits %v", attempt, delay)
			}
			seen[delay.Milliseconds()] = true
		}
		if len(seen) < 20 {
			t.Errorf("attempt %d has only %d delays", attempt, len(seen))
		}
	}
}

func TestARefusedBoxWaitsLonger(t *testing.T) {
	d := &dialer{last: &net.TCPConn{}}
	for attempt := 1; attempt < 100; attempt++ {
		if delay := d.backoff(attempt); delay > lastRefusal || attempt > 10 && delay < lastRefusal/4 {
			t.Fatalf("refusal %d waits %v", attempt, delay)
		}
	}
	if d.last = nil; d.backoff(100) > lastRetry {
		t.Error("a station that is down should be tried as often as before")
	}
}
