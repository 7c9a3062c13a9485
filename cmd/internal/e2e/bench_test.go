//go:build linux

package e2e

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/agent"
	"github.com/oddci/oddci/pna/monitor"
)

var crowdSize = flag.Int("boxes", 5000, "how many connections BenchmarkConnectedBoxes opens")

// usage is what a process has cost so far.
type usage struct {
	cpu      time.Duration
	resident float64 // bytes
}

func (p *process) usage() usage { return usageOf(p.cmd.Process.Pid) }

func usageOf(pid int) usage {
	const tick = 10 * time.Millisecond
	_, stat, _ := strings.Cut(string(testenv.Must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
	field := func(number int) int { return testenv.Must(strconv.Atoi(strings.Fields(stat)[number-3])) } // as proc(5) counts
	return usage{time.Duration(field(14)+field(15)) * tick, float64(field(24) * os.Getpagesize())}
}

// BenchmarkConnectedBoxes measures a real station under boxes that each have a key, a
// monitor and a connection. They tune in at the same moment, behind one tuner in this process.
func BenchmarkConnectedBoxes(b *testing.B) {
	b.Run("lone", func(b *testing.B) { measureBoxes(b, 1) })
	b.Run("plain", func(b *testing.B) { measureBoxes(b, *crowdSize) })
	b.Run("tls", func(b *testing.B) { measureBoxes(b, *crowdSize, certificate(b)) })
}

func measureBoxes(b *testing.B, size int, certificates ...string) {
	const window = 10 * time.Second
	air := "udp://" + freeAddress()
	s := newStation(b, "--to", air)
	for _, cert := range certificates {
		s.args = append(s.args, "--tls-cert", cert, "--tls-key", cert)
		s.http, _ = trusting(cert)
	}
	s.start()
	time.Sleep(time.Second)
	empty := s.usage()
	time.Sleep(window / 2)
	before, boxes := s.usage(), float64(size)
	idle := 2 * (before.cpu - empty.cpu)

	began := time.Now()
	crowd, stop := tuneInBoxes(b.Context(), s.dir, air, size)
	b.Cleanup(stop)
	s.awaitAudience(size)
	b.ReportMetric(time.Since(began).Seconds(), "s-to-count")
	b.ReportMetric(float64((s.usage().cpu-before.cpu).Microseconds())/boxes, "cpu-µs/connect")

	heard, steady := testenv.Must(s.api().Overview(b.Context())).Heartbeats, s.usage()
	time.Sleep(window)
	census, full := testenv.Must(s.api().Overview(b.Context())), s.usage()
	if heard = census.Heartbeats - heard; census.Audience != size {
		b.Errorf("the audience has fallen to %d", census.Audience)
	}
	b.ReportMetric(float64(heard)/window.Seconds(), "beats/s")
	b.ReportMetric(float64((full.cpu-steady.cpu-idle).Microseconds())/float64(heard), "cpu-µs/beat")
	b.ReportMetric((full.resident-before.resident)/boxes/1024, "KiB/box")
	b.ReportMetric(before.resident/(1<<20), "MiB-empty")

	s.kill()
	began = time.Now()
	s.start().awaitAudience(size)
	b.ReportMetric(time.Since(began).Seconds(), "s-to-return")
	b.ReportMetric(crowd.peakConnects(), "peak-connects/s")
	b.ReportMetric(0, "ns/op")
}

type connectedBoxes struct {
	*agent.Agent
	mu       sync.Mutex
	connects []time.Time
}

// connectedBox is the i-th of them, as its link sees it.
type connectedBox struct {
	*connectedBoxes
	i int
}

func (c connectedBox) Connected() {
	c.Do(func(now time.Time, group *monitor.Group) { group.Connected(now, c.i) })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.connects = append(c.connects, time.Now())
}

// peakConnects is the most connections a second over any two seconds.
func (c *connectedBoxes) peakConnects() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	most := 0
	for i, at := range c.connects {
		end, _ := slices.BinarySearchFunc(c.connects, at.Add(2*time.Second), time.Time.Compare)
		most = max(most, end-i)
	}
	return float64(most) / 2
}

// tuneInBoxes runs them until ctx ends, for the station whose state is in dir.
func tuneInBoxes(ctx context.Context, dir, air string, size int) (_ *connectedBoxes, stop func()) {
	links, token := map[box.ID]*uplink.Link{}, testenv.Must(uplink.ReadToken(filepath.Join(dir, "enrol.token")))
	for range size {
		public, key, _ := ed25519.GenerateKey(nil)
		links[box.KeyID(public)] = uplink.NewLink(key, uplink.Token{Value: token}, zerolog.Nop())
	}
	ids := slices.SortedFunc(maps.Keys(links), func(a, b box.ID) int { return bytes.Compare(a[:], b[:]) })
	c := &connectedBoxes{}
	c.Agent = agent.New(agent.Config{
		Trust: testenv.Must(keys.ReadPublic(filepath.Join(dir, "station.pub"))), Boot: 1, Rand: rand.New(rand.NewPCG(rand.Uint64(), 0)), Boxes: size, Slots: 1,
		Publish: func(subject string, message []byte) error {
			id, _ := wire.BoxOf(subject)
			return links[id].Publish(subject, message)
		},
		Heard: func(control *wire.Control) {
			for i, id := range ids {
				links[id].Follow(control, connectedBox{c, i})
			}
		},
	})
	attributes := &box.Attributes{Arch: "arm", Numbers: map[string]float64{box.CPU: 1000, box.Memory: 512, box.Cores: 1}}
	c.Do(func(_ time.Time, group *monitor.Group) {
		for _, id := range ids {
			group.Add(id, attributes, true)
		}
	})
	var running sync.WaitGroup
	tuner := testenv.Must(net.ListenPacket("udp", strings.TrimPrefix(air, "udp://")))
	running.Go(func() { c.Run(ctx) })
	running.Go(func() {
		for datagram := make([]byte, 2048); ; {
			n, _, err := tuner.ReadFrom(datagram)
			if err != nil {
				return
			}
			c.Tune(datagram[:n])
		}
	})
	return c, func() {
		tuner.Close()
		running.Wait()
		for _, link := range links {
			link.Close()
		}
	}
}
