package playout

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	"golang.org/x/text/encoding/unicode"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
)

var goal = []carousel.File{{Path: "events", Events: []carousel.EventName{{Name: "goal", ID: 7}}}}

func TestEventFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "1.5s goal text:1 – 0\nnow 9 hex:00ff\n2m goal\n"
	want := []event{{1500 * time.Millisecond, 7, []byte("1 – 0")}, {0, 9, []byte{0, 0xFF}}, {2 * time.Minute, 7, nil}}
	for name, text := range map[string]string{
		"clean":  clean,
		"loose":  "# match\r\n\r\n 1.5\tgoal  TEXT:1 – 0 # at last\r\nNOW 0x9 HEX:00 FF\t#\r\n120 goal",
		"CR":     strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":    "\uFEFF" + clean,
		"UTF-16": testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		path := filepath.Join(t.TempDir(), "events.txt")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		source := testenv.Must(newEventSource(path, goal, true, zerolog.Nop()))
		if diff := cmp.Diff(want, source.known, cmp.AllowUnexported(event{})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAHashInAWordIsData(t *testing.T) {
	equal(t, "#1 is #ff0000", string(testenv.Must(testenv.Must(namesOf(goal)).parse("now goal text:#1 is #ff0000 # a comment")).data))
}

func TestBadEventLinesNameTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"1s,goal,text:a":  "with spaces between",
		"1,5s goal":       "is not a time",
		"-1s goal":        "is not a time",
		"1s foul":         "declares goal",
		"1s goal hello":   "text: or hex:",
		"1s goal hex:abc": "pairs of hex digits",
		"1s goal text:" + strings.Repeat("x", 246): "takes 245",
	} {
		if _, err := testenv.Must(namesOf(goal)).parse(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", line, want, err)
		}
	}
}

func FuzzEventText(f *testing.F) {
	f.Add("2.5s goal text:1-0")
	f.Add("a/b:goal=1,foul=0x2")
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := testenv.Must(namesOf(goal)).parse(text); err == nil && (e.at < 0 || e.id == 0 || e.id > MaxEventID || len(e.data) > carousel.MaxEventData) {
			t.Errorf("accepted %+v", e)
		}
		if object, err := ParseEventObject(text); err == nil && (object.Path == "" || len(object.Events) == 0) {
			t.Errorf("accepted %+v", object)
		}
	})
}

// Lines are those of the text, whichever way they end.
func FuzzLines(f *testing.F) {
	f.Add("a\r\n\r\nb\rc\n\rd")
	f.Add(strings.Repeat("x", maxEventLine+2) + "\ny")
	f.Fuzz(func(t *testing.T, text string) {
		lines := lineReader{Reader: bufio.NewReader(strings.NewReader(text))}
		for want := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
			want = strings.TrimSuffix(want, "\n")
			if got, err := lines.next(); err != nil || got != want[:min(len(want), maxEventLine+1)] {
				t.Fatalf("got %q (%v), want %q", got, err, want)
			}
		}
		if extra, err := lines.next(); err == nil {
			t.Errorf("a further line: %q", extra)
		}
	})
}
