package carousel_test

import (
	"os"
	"strings"
	"testing"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func feedFile(t testing.TB, name string, to feeder) {
	t.Helper()
	file := testenv.Must(os.Open(testenv.Data(t, "streams/"+name+".ts")))
	defer file.Close()
	for reader := tsmux.NewReader(file); ; {
		p, err := reader.Next()
		if err != nil {
			return
		}
		to.Feed(p)
	}
}

func listedDigests(t testing.TB, name string) map[string]string {
	t.Helper()
	sums := map[string]string{}
	for line := range strings.Lines(string(testenv.Must(os.ReadFile(testenv.Data(t, "streams/"+name+".sha256"))))) {
		sum, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		sums[strings.TrimPrefix(path, "./")] = sum
	}
	return sums
}

func TestStreamsOfOthersYieldTheirFiles(t *testing.T) {
	for _, name := range []string{
		"bigfile", "event", "flat", "ginga", "hbbtv-service", "hotbird-oc", "many", "mitxp-sevent", "nested", "ssu-data", "update",
	} {
		t.Run(name, func(t *testing.T) {
			v := newViewer(carousel.ReceiverConfig{})
			feedFile(t, name, v)
			v.End()
			equal(t, listedDigests(t, name), digests(v.files))
			if l := v.Listing(); !l.Complete || v.completed == 0 {
				t.Errorf("incomplete: %+v", l)
			}
		})
	}
}

func TestUpdatedStreamCompletesExactlyItsTwoVersions(t *testing.T) {
	var states []map[string]string
	var v *viewer
	v = newViewer(carousel.ReceiverConfig{OnComplete: func() { states = append(states, digests(v.files)) }})
	feedFile(t, "update", v)
	equal(t, []map[string]string{listedDigests(t, "update.v1"), listedDigests(t, "update")}, states)
}

func TestCaptureWithoutBlocksSaysWhatIsMissing(t *testing.T) {
	v := newViewer(carousel.ReceiverConfig{})
	feedFile(t, "m6-hbbtv", v)
	v.End()
	l := v.Listing()
	if l.PID == 0 || l.Complete || len(l.Entries) != 1 || !strings.Contains(l.Entries[0].Missing, "has 0 of its") {
		t.Errorf("got %+v", l)
	}
}
