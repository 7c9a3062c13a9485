package monitor

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/inspect"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

const (
	carouselPID tsmux.PID = 0x200
	aitPID      tsmux.PID = 0x201
)

// rig sends a real service to a watcher, in virtual time.
type rig struct {
	*testing.T
	sender  *carousel.Sender
	mux     *tsmux.Mux
	watcher *watcher
	alarms  []Alarm
	// The wall clock, its next tick, and how far it is ahead of the stream's.
	now, nextTick, delay time.Duration
}

func page(text string) carousel.File { return carousel.File{Path: "index.html", Data: []byte(text)} }

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	config := carousel.Config{Profile: carousel.HbbTV, Bitrate: 50_000, PID: carouselPID, AITPID: aitPID, Applications: []carousel.Application{{Name: "News"}}}
	r.sender = testenv.Must(carousel.NewSender(config, []carousel.File{page("first")}))
	r.mux = testenv.Must(carousel.NewService(r.sender, carousel.ServiceConfig{}))
	r.watcher = newWatcher("test", inspect.Rules{Profile: carousel.HbbTV}, func(a Alarm) { r.alarms = append(r.alarms, a) })
	return r
}

func (r *rig) advance(to time.Duration) {
	for ; r.nextTick <= to; r.nextTick += period {
		r.watcher.tick(r.nextTick)
	}
	r.now = max(r.now, to)
}

// play sends so many seconds of the stream. pass may change each packet, or withhold it.
func (r *rig) play(seconds float64, pass func(*tsmux.Packet) bool) {
	p := new(tsmux.Packet)
	for end := r.mux.Now() + time.Duration(seconds*float64(time.Second)); r.mux.Now() < end; {
		r.mux.Next(p)
		passes := pass == nil || pass(p)
		r.advance(r.mux.Now() + r.delay)
		if passes {
			r.watcher.receive(p, r.now)
		}
	}
}

// expect compares the alarms since the last call, in any order: +CHECK is raised, and -CHECK cleared.
func (r *rig) expect(want string) {
	r.Helper()
	var got []string
	for _, a := range r.alarms {
		got = append(got, map[State]string{Raised: "+", Cleared: "-"}[a.State]+a.Check)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(strings.FieldsSeq(want))) {
		r.Errorf("at %v, want %q: %+v", r.now, want, r.alarms)
	}
	r.alarms = nil
}

func without(pid tsmux.PID) func(*tsmux.Packet) bool {
	return func(p *tsmux.Packet) bool {
		if p.PID() == pid {
			p.SetNull()
		}
		return true
	}
}

func TestJitterAndDriftRaiseNothing(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		// Up to 400 ms late, from a sender whose clock is 500 ppm slow.
		r.delay = time.Duration(random.IntN(400))*time.Millisecond + r.mux.Now()/2000
		r.play(0.3, nil)
	}
	r.expect("")
}

func TestInputLoss(t *testing.T) {
	r := newRig(t)
	r.advance(4 * time.Second)
	r.expect("+input")
	r.delay = r.now
	r.play(2, nil)
	r.expect("-input")
	r.play(0.9, func(*tsmux.Packet) bool { return false })
	r.expect("")
	r.play(20, func(*tsmux.Packet) bool { return false })
	r.expect("+input")
	r.play(1, nil)
	r.expect("-input +1.4 +1.4 +1.4 +1.4 +1.4 +1.4 +2.3b")
}

func TestAPauseCountsByTheWallClock(t *testing.T) {
	r := newRig(t)
	r.play(3, nil)
	r.delay = 600 * time.Millisecond
	r.play(0.4, nil)
	if !slices.ContainsFunc(r.alarms, func(a Alarm) bool { return a.Check == "1.3" && a.Priority == 1 && a.Subject == "PID 0x0000" }) {
		t.Errorf("the PAT was not missed: %+v", r.alarms)
	}
}

func TestAFaultIsRaisedOnceAndClearedOnce(t *testing.T) {
	r := newRig(t)
	r.play(2, nil)
	r.play(4, without(aitPID))
	r.expect("+AIT")
	r.play(7, without(carouselPID))
	r.expect("-AIT +1.4 -1.4 +1.6 +blocks")
	r.play(4, nil)
	r.expect("-1.6 -blocks +1.4 -1.4 +DSI -DSI +DII -DII")
}

func TestChanges(t *testing.T) {
	r := newRig(t)
	r.play(3, nil)
	testenv.Must(r.sender.Update([]carousel.File{page("second")}))
	r.play(4, nil)
	r.expect("+carousel-change -carousel-change")

	testenv.Must(r.sender.Update([]carousel.File{{Path: "other.html"}}))
	r.play(5, nil)
	r.expect("+carousel-change -carousel-change +start")
	testenv.Must(r.sender.Update([]carousel.File{page("third")}))
	r.play(5, nil)
	r.expect("+carousel-change -carousel-change -start")

	testenv.Check(t, r.sender.SetApplications(carousel.Application{Name: "News", Control: tsmux.ControlKill}))
	r.play(4, nil)
	if want := `1/1 "News" goes from AUTOSTART to KILL`; len(r.alarms) == 0 || r.alarms[0].Detail != want {
		t.Errorf("want %q: %+v", want, r.alarms)
	}
	r.expect("+application-change -application-change")
}

func TestMemoryIsFlat(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(1, 2))
	heapAfter := func(rounds int) int64 {
		for range rounds {
			name := fmt.Sprint(random.Uint64())
			testenv.Must(r.sender.Update([]carousel.File{page(name), {Path: name}}))
			testenv.Check(t, r.sender.SetApplications(carousel.Application{Name: name, OrgID: random.Uint32()}))
			r.play(1.5, func(*tsmux.Packet) bool { return random.IntN(100) > 0 })
			r.alarms = nil
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heapAfter(200)
	if grown := heapAfter(400) - before; grown > 96<<10 {
		t.Errorf("400 changes under loss took %d bytes", grown)
	}
	runtime.KeepAlive(r)
}
