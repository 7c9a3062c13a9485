package centre_test

import (
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

// station hears its audience in turn, at a rate that the test sets, and wants ten boxes.
type station struct {
	*centre.Centre
	t                *testing.T
	now              time.Time
	audience, turn   int
	serial           uint64
	waiting, dropped int
	woke             bool
}

const stationRate = 1000

func newStation(t *testing.T, audience int) *station {
	s := &station{t: t, now: time.Unix(1e9, 0), audience: audience}
	s.Centre = centre.New(s.now, centre.Config{Census: census.Config{HeartbeatRate: stationRate}, Shards: box.AllShards, Audience: audience, Routed: func(*centre.Routes) {}})
	order := wire.Order{Instance: [16]byte{1}, Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: {1}}}}
	testenv.Check(t, s.Open(order, 10, time.Time{}))
	s.tick(0)
	return s
}

// run hears some heartbeats a second, while others join the queue or are dropped.
func (s *station) run(seconds, heard, queued, dropped int) {
	const ticks = 10
	attributes := wire.AppendAttributes(nil, &box.Attributes{})
	for range seconds * ticks {
		for range heard / ticks {
			i := s.turn % s.audience
			s.turn++
			beat := wire.Heartbeat{Sequence: uint32(s.turn), Serial: s.serial, Attributes: attributes}
			testenv.Check(s.t, s.Own.Hear(box.ID{byte(i), byte(i >> 8), byte(i >> 16)}, beat.Append(nil)))
		}
		s.waiting, s.dropped = max(s.waiting+queued/ticks, 0), s.dropped+dropped/ticks
		s.tick(time.Second / ticks)
	}
}

func (s *station) tick(gap time.Duration) {
	s.now = s.now.Add(gap)
	s.Own.Note(census.Backlog{Waiting: s.waiting, Dropped: s.dropped})
	if control := s.Tick(s.now, false); control != nil {
		s.serial, s.woke = control.Serial, s.woke || control.Orders[0].Join != wire.Rank{}
	}
}

// asked returns the rate of routine heartbeats that the pace asks for.
func (s *station) asked() float64 { return float64(s.audience) / s.Totals().Pace.Interval.Seconds() }

func TestNobodyIsWokenWhileHeartbeatsWaitOrAreDropped(t *testing.T) {
	s := newStation(t, 2000)
	s.waiting = 500
	if s.run(10, stationRate, 0, 0); s.woke {
		t.Error("a wakeup goes out with a quarter of the audience waiting to be heard")
	}
	s.waiting = 0
	if s.run(6, stationRate, 0, 10); s.woke {
		t.Error("a wakeup goes out while heartbeats are dropped")
	}
	if s.run(10, stationRate, 0, 0); !s.woke {
		t.Error("nobody is woken after a clean round")
	}
}

func TestASlowFirstCountIsWaitedFor(t *testing.T) {
	s := newStation(t, 60_000)
	if s.run(74, 800, 0, 0); s.woke || s.Totals().Settled {
		t.Errorf("the count ends at %d of 60,000 boxes", s.Totals().Audience)
	}
	if s.run(3, 800, 0, 0); !s.woke {
		t.Error("nobody is woken once all are heard")
	}
}

func TestThePaceFallsToWhatTheStationCarriesAndComesBack(t *testing.T) {
	for _, carried := range []int{800, 300} {
		s := newStation(t, 2000)
		s.run(10, stationRate, 0, 0)
		usual := s.asked()
		s.run(30, carried, 500, 0)
		if asked := s.asked(); asked > float64(carried) || asked < float64(carried)/2 {
			t.Errorf("a station that carries %d a second asks for %.0f", carried, asked)
		}
		s.waiting = 0
		if s.run(60, stationRate, 0, 0); s.asked() < usual*2/3 {
			t.Errorf("after a calm minute it asks for %.0f a second, where it began with %.0f", s.asked(), usual)
		}
	}
}

func TestAQueueBehindOneStallLeavesThePace(t *testing.T) {
	s := newStation(t, 2000)
	s.run(10, stationRate, 0, 0)
	usual := s.asked()
	s.waiting = 5 * stationRate
	s.tick(5 * time.Second)
	if s.run(10, stationRate, -500, 0); s.asked() != usual {
		t.Errorf("it asks for %.0f a second in place of %.0f", s.asked(), usual)
	}
}

func TestAStationIsBehindUntilItsCensusIsComplete(t *testing.T) {
	s := newStation(t, 2000)
	want := func(when string, behind bool) {
		t.Helper()
		if totals := s.Totals(); totals.Behind != behind || totals.Settled == behind {
			t.Errorf("%s: behind is %v and settled is %v", when, totals.Behind, totals.Settled)
		}
	}
	s.run(10, stationRate, 0, 0)
	want("at first", false)
	s.run(3, stationRate, stationRate, 0)
	want("with three seconds of heartbeats waiting", true)
	s.run(3, stationRate, -stationRate, 0)
	want("once they are read", false)
	s.run(1, stationRate, 0, 10)
	s.run(1, stationRate, 0, 0)
	want("within a round of a drop", true)
	s.run(10, stationRate, 0, 0)
	want("after a clean round", false)
}
