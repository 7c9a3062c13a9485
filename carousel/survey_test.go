package carousel_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
)

func near(t *testing.T, what string, want, got time.Duration) {
	t.Helper()
	if math.Abs(float64(got-want)) > 0.05*float64(want) {
		t.Errorf("%s is %v, want about %v", what, got, want)
	}
}

func TestSurveyMeasuresWhatTheScheduleComputes(t *testing.T) {
	s := newStation(t, carousel.Config{},
		control(0), carousel.File{Path: "fast", Data: noise(1, 200_000), Share: 0.8}, carousel.File{Path: "slow/one", Data: noise(2, 300_000)})
	s.loss = 0.0001
	survey := carousel.NewSurvey()
	s.play(time.Minute, survey)
	found, planned := survey.Carousels(s.mux.Rate()), s.Schedule()
	equal(t, 1, len(found))
	near(t, "the cycle", planned.Cycle, found[0].Cycle)
	waits := map[string]time.Duration{}
	for i, entry := range found[0].Entries {
		waits[entry.Path] = found[0].WorstWaits[i]
	}
	for _, file := range planned.Files {
		near(t, file.Path+"'s worst wait", file.WorstWait, waits[file.Path])
	}
	equal(t, nil, found[0].Breaches)
}

func TestSurveyEstimatesASingleCycle(t *testing.T) {
	s := newStation(t, carousel.Config{}, carousel.File{Path: "a", Data: noise(1, 500_000)}, carousel.File{Path: "b", Data: noise(2, 500_000)})
	survey := carousel.NewSurvey()
	took := s.playUntil(func() bool { return s.Cycles() == 1 }, time.Hour, survey)
	found := survey.Carousels(s.mux.Rate())[0]
	near(t, "the cycle", took, found.Cycle)
	near(t, "the DII's interval", 490*time.Millisecond, found.DIIInterval)
	equal(t, true, found.Complete && survey.Complete(0))
}

func TestSurveyAndSenderAgreeOnBreaches(t *testing.T) {
	files := []carousel.File{{Path: "index.html"}, {Path: strings.Repeat("long/", 51) + "x"}}
	for i := range 513 {
		files = append(files, carousel.File{Path: fmt.Sprint("wide/", i)})
	}
	s := newStation(t, carousel.Config{Profile: carousel.HbbTV}, files...)
	survey := carousel.NewSurvey()
	s.play(2*time.Second, survey)
	breaches := survey.Carousels(0)[0].Breaches
	equal(t, 2, len(breaches))
	equal(t, s.Report().Warnings, breaches)
}

func TestSurveyReadsTheEventsOfOthers(t *testing.T) {
	for name, want := range map[string][]string{
		"event":        {`2004 1 v1 start "go"`, `2004 2 v1 stop "stop now"`},
		"irt-events-1": {`404 1 v0  "Test Message 1"`, `404 1 v0  "Test Message 1a"`, `404 1 v1  "Test Message 2"`, `404 1 v2  "Test Message 3"`},
		"mitxp-sevent": {`5007 1 v0 testevent "Hello HbbTV"`, `5007 1 v1 testevent "Test event äöü!"`},
	} {
		survey := carousel.NewSurvey()
		feedFile(t, name, survey)
		var got []string
		for _, event := range survey.Events() {
			got = append(got, fmt.Sprintf("%d %d v%d %s %q", event.PID, event.ID, event.Version, event.Name, event.Data))
		}
		equal(t, want, got[:min(len(got), len(want))])
	}
}
