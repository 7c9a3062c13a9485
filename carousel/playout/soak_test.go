package playout

import (
	"bytes"
	"crypto/md5"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

var soakTime = flag.Duration("soak", 0, "run TestSoak for this much stream time, such as 168h, with a minute between steps")

// eightApplications puts two applications on each program, from four carousels, of which the first has events.
func eightApplications(dirs []string, bitrate int64) Plan {
	plan := Plan{AIT: tsmux.AITMerge}
	for i, dir := range dirs {
		name, program := fmt.Sprint("c", i), uint16(i+1)
		plan.Carousels = append(plan.Carousels, Carousel{Name: name, Dir: dir, Config: carousel.Config{Bitrate: bitrate}})
		plan.Applications = append(plan.Applications, hbbtv(2*program, name, program), hbbtv(2*program+1, name, program))
	}
	plan.Carousels[0].EventObjects = goal
	return plan
}

// observer measures a stream of constant rate, and holds each table to its version.
type observer struct {
	*tr101290.Monitor
	packets   int64
	last      map[[3]uint16]tsmux.Section
	wraps     int
	complaint string
}

const soakRate = 400_000

func newObserver() *observer {
	o := &observer{last: map[[3]uint16]tsmux.Section{}}
	o.Monitor = tr101290.NewMonitor(func(pid tsmux.PID, s tsmux.Section) {
		if s.TableID() != tsmux.TablePMT && s.TableID() != tsmux.TableAIT {
			return
		}
		key := [3]uint16{uint16(pid), s.Extension(), uint16(s.Header().Number)}
		switch last := o.last[key]; {
		case bytes.Equal(last, s):
			return
		case last != nil && last.Version() == s.Version() && s.TableID() == tsmux.TablePMT:
			o.complaint = fmt.Sprintf("the table on PID %v changed within version %d", pid, s.Version())
		case last != nil && last.Version() > s.Version()+16:
			o.wraps++
		}
		o.last[key] = slices.Clone(s)
	})
	return o
}

func (o *observer) feed(stream []byte) {
	for b := range slices.Chunk(stream, tsmux.PacketSize) {
		o.Feed((*tsmux.Packet)(b), time.Duration(o.packets)*(tsmux.PacketBits*time.Second/soakRate))
		o.packets++
	}
}

type soak struct {
	*rig
	t      *testing.T
	tv     *television
	dirs   []string
	random *rand.Rand

	lose, damage      int // packets
	shift, pcr        tsmux.PCR
	jump              bool
	pcrWraps, refused int
}

func (s *soak) editInput(p *tsmux.Packet) bool {
	if pcr, ok := p.PCR(); ok {
		if s.jump {
			p[5], s.shift, s.jump = p[5]|0x80, s.shift+tsmux.PCRHz, false
		}
		if pcr = pcr.Add(s.shift); pcr < s.pcr {
			s.pcrWraps++
		}
		p.SetPCR(pcr)
		s.pcr = pcr
	}
	if s.damage > 0 {
		p[1], s.damage = p[1]|0x80, s.damage-1
	}
	s.lose = max(s.lose-1, 0)
	return s.lose == 0
}

func (s *soak) changePlan(step int) {
	plan := eightApplications(s.dirs, 8000)
	plan.Applications[0].Name, plan.Applications[2].Name = fmt.Sprint("Step ", step), fmt.Sprint("Step ", step)
	switch victim := s.random.IntN(len(s.dirs)); s.random.IntN(6) {
	case 0:
		writeTree(s.dirs[victim], "index.html", fmt.Sprint(step))
	case 1:
		plan.Carousels[victim].Config.Bitrate, plan.Carousels[victim].Config.Parity = 12_000, 0.3
	case 2:
		plan.Carousels, plan.Applications = slices.Delete(plan.Carousels, victim, victim+1), slices.Delete(plan.Applications, 2*victim, 2*victim+2)
	case 3:
		plan.Applications[2*victim].Programs, plan.Applications[2*victim+1].Control = []uint16{1, 2, 3, 4}, tsmux.ControlKill
	case 4:
		plan.Carousels[victim].Config.Bitrate = 1e6
		if s.refused++; s.apply(plan) == nil {
			s.t.Fatalf("step %d: a plan without room was taken", step)
		}
		return
	}
	if err := s.apply(plan); err != nil {
		s.t.Fatalf("step %d: %v", step, err)
	}
}

func (s *soak) spoilInput(step int) {
	switch program := s.random.IntN(tvPrograms); s.random.IntN(6) {
	case 0:
		s.tv.fullUntil = s.tv.Now() + 2*time.Second
	case 1:
		s.lose = 1 + s.random.IntN(2000)
	case 2:
		s.damage = 1 + s.random.IntN(20)
	case 3:
		s.jump = true
	case 4:
		s.tv.setAIT(uint8(step/2 + 1))
	case 5:
		s.tv.pmts[program].Descriptors = tsmux.Descriptors{{Tag: 0xAB, Data: make([]byte, s.random.IntN(60))}}
		s.tv.setPMT(program)
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Plan changes and input faults take turns. The input is measured too, so that its own errors do not count.
func TestSoak(t *testing.T) {
	steps, pause := 120, 8*time.Second
	if *soakTime > 0 {
		steps, pause = int(*soakTime/time.Minute), time.Minute
	}
	s := &soak{t: t, tv: newTelevision(soakRate, 4000), random: rand.New(rand.NewPCG(1, 2)), shift: tsmux.PCRWrap - 100*tsmux.PCRHz}
	for range tvPrograms {
		s.dirs = append(s.dirs, writeTree(t.TempDir(), "index.html", "first"))
	}
	s.tv.edit = s.editInput
	s.rig = newRig(t, eightApplications(s.dirs, 8000), s.tv, Options{})
	in, out := newObserver(), newObserver()
	var earlyHeap int64
	for step := range steps {
		s.play(pause, func(b []byte) {
			in.feed(s.input.Bytes()[:len(b)])
			out.feed(b)
			s.checkUntouched(t, b)
		})
		if alarms := s.Status().Alarms; len(alarms) > 0 || out.complaint != "" {
			t.Fatalf("before step %d: %v %s", step, alarms, out.complaint)
		}
		if step == steps/4 {
			earlyHeap = heapInUse()
		}
		[]func(int){s.changePlan, s.spoilInput}[step%2](step)
	}
	theirs := in.Checks(tsmux.ReaderStats{})
	for i, c := range out.Checks(tsmux.ReaderStats{}) {
		if c.Status == tr101290.Fail && c.ID < "3" && c.Measured > theirs[i].Measured {
			t.Errorf("%+v, where the input has %+v", c, theirs[i])
		}
	}
	for _, c := range s.Status().Carousels {
		equal(t, 0, int(out.Stats(c.PID).ContinuityErrors+out.Stats(c.PID).CRCErrors))
	}
	lateHeap := heapInUse()
	runtime.KeepAlive([]*observer{in, out})
	t.Logf("%d packets in %v: %d steps, %d plans refused, %d wraps of a version and %d of the PCR; heap %d KiB after a quarter, and %d KiB at the end",
		out.packets, s.now().Round(time.Minute), steps, s.refused, out.wraps, s.pcrWraps, earlyHeap>>10, lateHeap>>10)
	if out.wraps == 0 || s.pcrWraps == 0 || lateHeap > earlyHeap+512<<10 {
		t.Error("versions and PCRs must wrap, and memory must stay flat")
	}
}

// BenchmarkEightApplications inserts four carousels of 1 Mbit/s into 10 s of a 38 Mbit/s multiplex. MD5 is the yardstick.
func BenchmarkEightApplications(b *testing.B) {
	const rate = 38_000_000
	input := testenv.Must(io.ReadAll(io.LimitReader(newTelevision(rate, 8_000_000).Mux, 10*rate/tsmux.PacketBits*tsmux.PacketSize)))
	content := make([]byte, 500_000)
	testenv.Must(rand.NewChaCha8([32]byte{}).Read(content))
	dir := writeTree(b.TempDir(), "index.html", string(content))
	plan := eightApplications([]string{dir, dir, dir, dir}, 1_000_000)
	plan.From = "udp://127.0.0.1:1234" // never opened
	e := testenv.Must(New(plan, Options{}))
	defer e.Close()
	recording := bytes.NewReader(input)
	inserter := testenv.Must(e.insertInto(tsmux.NewReplay(recording, tsmux.ReplayConfig{Loop: true}), e.wanted.plan, false))
	buffer := make([]byte, 7*tsmux.PacketSize)
	measure := func(b *testing.B, pass func()) {
		for b.Loop() {
			pass()
		}
		b.ReportMetric(float64(b.N)*float64(8*len(input))/1e9/b.Elapsed().Seconds(), "Gbit/s")
	}
	b.Run("md5", func(b *testing.B) { measure(b, func() { md5.Sum(input) }) })
	b.Run("insert", func(b *testing.B) {
		measure(b, func() {
			testenv.Must(io.CopyBuffer(struct{ io.Writer }{io.Discard}, io.LimitReader(inserter, int64(len(input))), buffer))
		})
	})
	for _, c := range e.Status().Carousels {
		if c.Cycles == 0 {
			b.Errorf("carousel %s did not go on air", c.Name)
		}
	}
}
