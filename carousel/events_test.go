package carousel_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

var eventObject = carousel.File{Path: "sync/events", Events: []carousel.EventName{{Name: "start", ID: 1}, {Name: "stop", ID: 2}}}

func fire(t *testing.T, s *station, at time.Duration, id uint16, data string) {
	t.Helper()
	if err := s.Fire(at, id, []byte(data)); err != nil {
		t.Fatal(err)
	}
}

func TestEventsFireOnceAndOnTime(t *testing.T) {
	var saved []byte
	config := carousel.Config{Events: true, Save: func(state []byte) error { saved = state; return nil }}
	s := newStation(t, config, eventObject)
	var fired []string
	v := newViewer(carousel.ReceiverConfig{OnEvent: func(e carousel.Event) {
		fired = append(fired, fmt.Sprintf("%v %s v%d %s", s.mux.Now().Truncate(100*time.Millisecond), e.Name, e.Version, e.Data))
	}})
	fire(t, s, 2*time.Second, 1, "third")
	fire(t, s, time.Second, 1, "first")
	fire(t, s, time.Second, 1, "second")
	fire(t, s, 3*time.Second, 2, "")
	s.play(4*time.Second, v)
	fire(t, s, 0, 2, "now")
	s.play(time.Second, v)
	equal(t, 0, s.PendingEvents())

	config.State = saved
	s = newStation(t, config, eventObject)
	fire(t, s, time.Second, 1, "after a restart")
	s.play(2*time.Second, v)
	equal(t, []string{"1s start v0 first", "1s start v1 second", "2s start v2 third", "3s stop v0 ", "4s stop v1 now", "1s start v3 after a restart"}, fired)
}

func TestEventIsSentFourTimes(t *testing.T) {
	s := newStation(t, carousel.Config{Events: true}, eventObject)
	fire(t, s, 0, 1, "go")
	copies := 0
	s.play(3*time.Second, tsmux.NewDemux(func(pid tsmux.PID, section tsmux.Section) {
		if pid == s.Config().EventPID && section.Extension() == 1 {
			copies++
		}
	}))
	equal(t, 4, copies)
	if s.Fire(0, 1, make([]byte, carousel.MaxEventData+1)) == nil || s.Fire(0, 0, nil) == nil {
		t.Error("an impossible event was accepted")
	}
}

func TestEventsOfOthers(t *testing.T) {
	for _, c := range []struct {
		stream string
		byData bool
		want   []string
	}{
		{"irt-events-1", false, []string{"1 v0 Test Message 1", "1 v1 Test Message 2", "1 v2 Test Message 3"}},
		{"irt-events-1", true, []string{"1 v0 Test Message 1", "1 v0 Test Message 1a", "1 v1 Test Message 2", "1 v2 Test Message 3"}},
		{"event", false, []string{"1 v1 go", "2 v1 stop now"}},
	} {
		var got []string
		feedFile(t, c.stream, carousel.NewReceiver(carousel.ReceiverConfig{EventsByData: c.byData, OnEvent: func(e carousel.Event) {
			got = append(got, fmt.Sprintf("%d v%d %s", e.ID, e.Version, e.Data))
		}}))
		equal(t, c.want, got)
	}
}
