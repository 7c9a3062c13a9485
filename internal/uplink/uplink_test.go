package uplink

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadTokenHoweverSaved(t *testing.T) {
	for saved, want := range map[string]string{
		"a.B-1":                               "a.B-1",
		"\r\n  a.B-1 \r\n\r\n":                "a.B-1",
		"\ufeff\"a.B-1\"\u00a0\n":             "a.B-1",
		"\xff\xfea\x00.\x00B\x00\r\x00\n\x00": "a.B",
		"":                                    "",
		"one two":                             "",
		"a\x00b\x00":                          "",
		strings.Repeat("a", 5000):             "",
	} {
		path := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadToken(path); got != want || (err == nil) != (want != "") {
			t.Errorf("ReadToken(%.20q) = %q, %v; want %q", saved, got, err, want)
		}
	}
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
