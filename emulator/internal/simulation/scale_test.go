package simulation

import (
	"cmp"
	"crypto/ed25519"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/monitor"
)

var scale = flag.Float64("scale", 1e8, "the size of the instance in BenchmarkCells")

// farCell is a cell with its boxes, which no other goroutine touches during a step. The boxes
// are real monitors, which hand their heartbeats straight to the census.
type farCell struct {
	shards box.Shards
	census *census.Census
	boxes  *monitor.Group

	directives [][]byte // on their way, as JSON
	reports    [][]byte
	members    int // truly
	nextTick   time.Time
}

// farStation is the production cores of a centre and its cells, with one step's delay on each link.
type farStation struct {
	tb     testing.TB
	now    time.Time
	centre *centre.Centre
	cells  []*farCell

	image                    box.Blob
	control                  []byte // new on air in this step
	sent, received           int
	sentBytes, receivedBytes int
	largestControl           int
	centreTime               time.Duration
}

const farStep = 100 * time.Millisecond

func newFarStation(tb testing.TB, cells, audience int) *farStation {
	s := &farStation{tb: tb, now: time.Unix(18e8, 0), image: box.NewBlob([]byte("program"))}
	s.centre = centre.New(s.now, centre.Config{
		Census: census.Config{HeartbeatRate: controller.DefaultHeartbeatRate}, Audience: audience, Routed: func(*centre.Routes) {},
		Send: func(shards box.Shards, d *census.Directive) {
			c, message := s.cells[shards.First*cells/box.ShardCount], testenv.Must(json.Marshal(d))
			c.directives, s.sent, s.sentBytes = append(c.directives, message), s.sent+1, s.sentBytes+len(message)
		},
	})
	for i := range cells {
		s.cells = append(s.cells, s.newCell(shards(i*box.ShardCount/cells, (i+1)*box.ShardCount/cells), audience/cells))
	}
	return s
}

func (s *farStation) newCell(shards box.Shards, size int) *farCell {
	c, random := &farCell{shards: shards}, rand.New(rand.NewPCG(1, uint64(shards.First)))
	var servers []string
	for i := range max(size/50_000, 1) {
		servers = append(servers, fmt.Sprintf("tls://nats-%d-%d.boxes.example.org:4222", shards.First, i))
	}
	c.census = census.New(s.now, census.Config{
		HeartbeatRate: controller.DefaultHeartbeatRate, Boot: 1, Addresses: servers,
		Reset: func(box.ID, wire.Reset) { s.tb.Error("a box was woken that had to be reset") },
	})
	c.boxes = monitor.NewGroup(s.now, size, monitor.Config{
		Trust: stationKey.Public().(ed25519.PublicKey), Rand: random, Prepare: func(box.Program) {},
		Beat: func(id box.ID, message []byte) bool { return c.census.Hear(id, message) == nil },
		Moved: func(_ box.ID, from, _ box.State) {
			if c.nextTick = (time.Time{}); from == box.Idle {
				c.members++
			}
		},
	})
	span := uint64(shards.Len()) << 56 / uint64(size)
	for i := range uint64(size) {
		var id box.ID
		binary.BigEndian.PutUint64(id[:], uint64(shards.First)<<56+i*span+random.Uint64N(span))
		binary.BigEndian.PutUint64(id[8:], random.Uint64())
		c.boxes.Add(box.EmulatedID(id), models[i%4], true)
	}
	return c
}

func (s *farStation) step() {
	s.now = s.now.Add(farStep)
	var stepping errgroup.Group
	stepping.SetLimit(runtime.GOMAXPROCS(0))
	for _, c := range s.cells {
		stepping.Go(func() error { return c.step(s) })
	}
	testenv.Check(s.tb, stepping.Wait())

	began := time.Now()
	for _, c := range s.cells {
		for _, message := range c.reports {
			var report census.Report
			testenv.Check(s.tb, cmp.Or(json.Unmarshal(message, &report), s.centre.Hear(c.shards, &report)))
			s.received, s.receivedBytes = s.received+1, s.receivedBytes+len(message)
		}
		c.reports = nil
	}
	s.control = nil
	if control := s.centre.Tick(s.now, false); control != nil {
		s.control = control.Sign(stationKey)
		s.centre.Aired()
		s.largestControl = max(s.largestControl, len(s.control))
	}
	s.centreTime += time.Since(began)
}

func (c *farCell) step(s *farStation) (err error) {
	report := func() { c.reports = append(c.reports, testenv.Must(json.Marshal(c.census.Report()))) }
	c.census.Tick(s.now)
	for _, message := range c.directives {
		var d census.Directive
		if err = cmp.Or(err, json.Unmarshal(message, &d)); c.census.Follow(&d) {
			report()
		}
	}
	if c.directives = nil; s.control != nil && err == nil {
		_, err = c.boxes.HearControl(s.now, s.control)
		c.nextTick = time.Time{}
	}
	for path := range c.boxes.Missing() {
		err = cmp.Or(err, c.boxes.HearBlob(path, s.image.Bytes))
		c.boxes.Prepared(s.now, box.Program{Platform: box.WASI, Code: s.image})
	}
	for !s.now.Before(c.nextTick) {
		c.nextTick = s.now.Add(c.boxes.Tick(s.now))
	}
	if c.census.ReportDue() {
		report()
	}
	return err
}

// wake counts the audience, and returns how long that took and how long an instance then takes to fill.
func (s *farStation) wake(audience, size int) (count, wakeup time.Duration) {
	until := func(done func() bool) time.Duration {
		from := s.now
		for ; !done(); s.step() {
			if s.now.Sub(from) > 5*time.Minute {
				s.tb.Fatalf("it does not end: %+v, %+v", s.centre.Totals(), s.centre.Headcounts())
			}
		}
		return s.now.Sub(from)
	}
	count = until(func() bool { totals := s.centre.Totals(); return totals.Settled && totals.Audience == audience })
	image := box.Image{Programs: map[box.Platform]box.Digest{box.WASI: s.image.Digest}}
	testenv.Check(s.tb, s.centre.Open(wire.Order{Instance: uuid.UUID{1}, Image: image}, size, time.Time{}))
	wakeup = until(func() bool { return s.centre.Headcounts()[0].Busy >= size })
	woken := 0
	for _, c := range s.cells {
		woken += c.members
	}
	if busy := s.centre.Headcounts()[0].Busy; woken != size || busy != size {
		s.tb.Fatalf("%d boxes woke and the centre counts %d, want %d", woken, busy, size)
	}
	return count, wakeup
}

func TestAllShardsMayBeCells(t *testing.T) {
	t.Parallel()
	newFarStation(t, box.ShardCount, 256*400).wake(256*400, 77_777)
}

// BenchmarkCells has 256 cells size one instance from an audience that is a tenth larger. It takes 15 GB.
func BenchmarkCells(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(5))
	size := int(*scale)
	audience := size * 11 / 10 / box.ShardCount * box.ShardCount
	s := newFarStation(b, box.ShardCount, audience)
	count, wakeup := s.wake(audience, size)
	for unit, value := range map[string]float64{
		"ns/op": 0, "virtual-s-to-count": count.Seconds(), "virtual-s-to-wake": wakeup.Seconds(), "heartbeats": float64(s.centre.Totals().Heartbeats),
		"msgs-in": float64(s.received), "MB-in": float64(s.receivedBytes) / 1e6, "msgs-out": float64(s.sent), "MB-out": float64(s.sentBytes) / 1e6,
		"control-B": float64(s.largestControl), "centre-cpu-s": s.centreTime.Seconds(),
	} {
		b.ReportMetric(value, unit)
	}
}
