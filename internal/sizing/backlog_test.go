package sizing_test

import (
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/sizing"
	"github.com/oddci/oddci/internal/wire"
)

func TestOverloadHoldsWakeupsAndSlowsThePace(t *testing.T) {
	now := time.Unix(1e9, 0)
	s := sizing.New(now, sizing.Config{HeartbeatRate: 100})
	if err := s.Open(wire.Order{Instance: [16]byte{1}, Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: {1}}}}, 10, time.Time{}); err != nil {
		t.Fatal(err)
	}
	beat := wire.Heartbeat{Attributes: wire.AppendAttributes(nil, &box.Attributes{})}
	dropped := 0
	run := func(seconds, waiting, drops int) (woke bool) {
		for range seconds {
			beat.Sequence++
			for i := range 200 {
				if err := s.Hear(box.ID{byte(i)}, beat.Append(nil)); err != nil {
					t.Fatal(err)
				}
			}
			now, dropped = now.Add(time.Second), dropped+drops
			s.Backlog(waiting, dropped)
			if control := s.Tick(now); control != nil {
				beat.Serial, woke = control.Serial, woke || control.Orders[0].Join != wire.Rank{}
			}
		}
		return woke
	}

	if run(10, 50, 0) {
		t.Error("a wakeup goes out with a quarter of the audience waiting to be heard")
	}
	usual := s.Totals().Pace.Interval
	run(20, 1000, 0)
	if eased := s.Totals().Pace.Interval; eased <= usual || eased > 2*usual {
		t.Errorf("a long queue that does not grow takes the interval from %v to %v, want one step", usual, eased)
	}
	if run(6, 0, 1) {
		t.Error("a wakeup goes out while heartbeats are dropped")
	}
	if eased := s.Totals().Pace.Interval; eased < 2*usual {
		t.Errorf("the interval goes from %v to %v", usual, eased)
	}
	if !run(60, 0, 0) || s.Totals().Pace.Interval > usual*3/2 {
		t.Errorf("after a calm minute the interval is %v, or no box is woken", s.Totals().Pace.Interval)
	}
}
