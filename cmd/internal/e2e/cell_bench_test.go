//go:build linux

package e2e

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

// connectBoxes, as its first argument, makes the test program a crowd of boxes with a connection each.
const connectBoxes = "connect-boxes"

var cellBoxes = flag.Int("cell-boxes", 20_000, "how many connections BenchmarkConnectedCells opens")

// fourCells starts those of a centre that serves no shard itself.
func (s *station) fourCells(args ...string) (cells []*cell) {
	for first := 0; first < box.ShardCount; first += 64 {
		cells = append(cells, s.newCell(box.Shards{First: first, End: first + 64}, args...).start())
	}
	for _, c := range cells {
		c.awaitHealth(centre.Up)
	}
	return cells
}

func usageOfAll(cells []*cell) (sum usage) {
	for _, c := range cells {
		one := c.usage()
		sum.cpu, sum.resident = sum.cpu+one.cpu, sum.resident+one.resident
	}
	return sum
}

// BenchmarkConnectedCells measures four cells and their centre under boxes that each have a key,
// a monitor and a TLS connection. Those are in two processes, for the limit on open files.
func BenchmarkConnectedCells(b *testing.B) {
	const window = 30 * time.Second
	cert, tuners := certificate(b), []string{"udp://" + freeAddress(), "udp://" + freeAddress()}
	// Two cores carry no more admissions than this rate allows, with the boxes' side of each.
	secure := []string{"--tls-cert", cert, "--tls-key", cert, "--heartbeat-rate", "2000"}
	s := newStation(b, append(secure, "--shards", "none", "--to", tuners[0], "--to", tuners[1])...)
	s.http, _ = trusting(cert)
	s.cert = cert
	cells := s.start().fourCells(append(secure, "--centre-ca", cert)...)
	empty := usageOfAll(cells)
	time.Sleep(window / 6)
	before, boxes := usageOfAll(cells), float64(*cellBoxes)
	idle := 6 * (before.cpu - empty.cpu)

	began := time.Now()
	for _, tuner := range tuners {
		crowd := exec.Command(testenv.Must(os.Executable()), connectBoxes, s.dir, tuner, strconv.Itoa(*cellBoxes/len(tuners)))
		crowd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		start(b, crowd)
	}
	for goal := 1; goal <= 4; goal++ {
		eventually(b, "more boxes are counted", func() bool {
			time.Sleep(250 * time.Millisecond)
			return testenv.Must(s.api().Overview(b.Context())).Audience >= *cellBoxes*goal/4
		})
	}
	counting, heard, steady := time.Since(began), testenv.Must(s.api().Overview(b.Context())).Heartbeats, usageOfAll(cells)
	time.Sleep(window)
	census, full := testenv.Must(s.api().Overview(b.Context())), usageOfAll(cells)
	if census.Audience != *cellBoxes {
		b.Errorf("the audience has fallen to %d", census.Audience)
	}
	perBeat := float64((full.cpu - steady.cpu - idle).Microseconds()) / float64(census.Heartbeats-heard)
	connecting := float64((steady.cpu - before.cpu).Microseconds()) - perBeat*float64(heard) - float64(idle.Microseconds())*counting.Seconds()/window.Seconds()
	for unit, value := range map[string]float64{
		"ns/op": 0, "s-to-count": counting.Seconds(), "cpu-µs/connect": connecting / boxes, "cpu-µs/beat": perBeat,
		"KiB/box": (full.resident - before.resident) / boxes / 1024, "MiB-empty-cell": before.resident / 4 / (1 << 20),
		"centre-MiB": s.usage().resident / (1 << 20),
	} {
		b.ReportMetric(value, unit)
	}
}

func newFirstDayWithCells(b *testing.B, audience int) (*firstDay, []*cell, *link) {
	air, links := "udp://"+freeAddress(), &link{}
	d := newFirstDay(b, air, air)
	d.program, d.args = agentless, append(d.args, "--shards", "none")
	cells := d.start().fourCells()
	cells[0].stop()
	cells[0].args = append(cells[0].args, "--centre", links.toCentre(d.station))
	cells[0].start().await("serving the shards")
	d.tuneIn(air, audience)
	return d, cells, links
}

// BenchmarkCentre wakes half of an audience that is spread over four cells.
func BenchmarkCentre(b *testing.B) {
	var least float64
	for _, audience := range []int{1e5, 1e7} {
		b.Run(strconv.Itoa(audience), func(b *testing.B) {
			d, cells, _ := newFirstDayWithCells(b, audience)
			from := time.Now()
			d.awaitSize(d.provision(audience/2), audience/2)
			b.ReportMetric(time.Since(from).Seconds(), "s")
			// A Go process grows until it has collected a few times, so each gets as long as the slowest takes.
			d.watchFor(2*time.Minute - time.Since(from))
			least = cmp.Or(least, d.peak())
			for unit, value := range map[string]float64{
				"ns/op": 0, "centre-MiB": d.peak() / (1 << 20), "×centre-of-1e5": d.peak() / least, "cell-MiB": cells[1].peak() / (1 << 20),
				"centre-cpu-s": d.usage().cpu.Seconds(), "%-over": 100 * float64(d.mostWoken()-audience/2) / float64(audience/2),
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

// BenchmarkLostCell takes one of four cells away until its boxes are replaced, and brings it back.
func BenchmarkLostCell(b *testing.B) {
	const audience, size = 200_000, 100_000
	for name, fault := range map[string]func(*cell, *link) (end func()){
		"killed": func(c *cell, _ *link) func() {
			c.kill()
			return func() { c.start() }
		},
		"frozen": func(c *cell, _ *link) func() {
			c.signal(syscall.SIGSTOP)
			return func() { c.signal(syscall.SIGCONT) }
		},
		"cut-off": func(_ *cell, l *link) func() {
			l.Lock()
			return l.Unlock
		},
	} {
		b.Run(name, func(b *testing.B) {
			d, cells, links := newFirstDayWithCells(b, audience)
			instance := d.station.provision(size)
			from, end := time.Now(), fault(cells[0], links)
			cells[0].awaitHealth(centre.Lost)
			d.awaitBusy(instance, size)
			b.ReportMetric(time.Since(from).Seconds(), "s-to-replace")
			from = time.Now()
			end()
			d.watch(func(o provider.Overview) bool { return o.Audience < audience || !o.Settled })
			b.ReportMetric(time.Since(from).Seconds(), "s-to-return")
			d.watchFor(5 * time.Second)
			d.awaitBusy(instance, size)
			b.ReportMetric(100*float64(d.mostWoken()-size)/size, "%-over")
			b.ReportMetric(0, "ns/op")
		})
	}
}
