package carousel_test

import (
	"math"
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
	found, planned := survey.End(s.mux.Rate()), s.Schedule()
	equal(t, 1, len(found))
	near(t, "the cycle", planned.Cycle, found[0].Cycle)
	waits := map[string]time.Duration{}
	for i, entry := range found[0].Entries {
		waits[entry.Path] = found[0].WorstWaits[i]
	}
	for _, file := range planned.Files {
		near(t, file.Path+"'s worst wait", file.WorstWait, waits[file.Path])
	}
}

func TestSurveyEstimatesASingleCycle(t *testing.T) {
	s := newStation(t, carousel.Config{}, carousel.File{Path: "a", Data: noise(1, 500_000)}, carousel.File{Path: "b", Data: noise(2, 500_000)})
	survey := carousel.NewSurvey()
	took := s.playUntil(func() bool { return s.Cycles() == 1 }, time.Hour, survey)
	found := survey.End(s.mux.Rate())[0]
	near(t, "the cycle", took, found.Cycle)
	equal(t, true, found.Complete && survey.Complete(0))
}
