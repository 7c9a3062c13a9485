//go:build linux

package e2e

import (
	"context"
	"crypto/ed25519"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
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

// BenchmarkConnectedBoxes measures a real station under boxes that each have a key,
// a connection and two subscriptions, and send a heartbeat a second. The boxes'
// ends are in this process, and have no tuner.
func BenchmarkConnectedBoxes(b *testing.B) {
	b.Run("plain", func(b *testing.B) { measureCrowd(b, newStation(b), nil, false) })
	b.Run("tls", func(b *testing.B) {
		cert := certificate(b)
		s := newStation(b, "--tls-cert", cert, "--tls-key", cert)
		s.http, _ = trusting(cert)
		measureCrowd(b, s, testenv.Must(os.ReadFile(cert)), false)
	})
	b.Run("restart", func(b *testing.B) { measureCrowd(b, newStation(b), nil, true) })
}

func measureCrowd(b *testing.B, s *station, anchor []byte, restart bool) {
	const window = 10 * time.Second
	s.start()
	time.Sleep(time.Second)
	empty := s.usage()
	time.Sleep(window / 2)
	before, boxes := s.usage(), float64(*crowdSize)
	idle := 2 * (before.cpu - empty.cpu)

	conns, ids := make([]*nats.Conn, *crowdSize), make([]box.ID, *crowdSize)
	var connecting errgroup.Group
	connecting.SetLimit(64)
	began, token := time.Now(), s.token("enrol")
	for i := range conns {
		connecting.Go(func() (err error) {
			public, key, _ := ed25519.GenerateKey(nil)
			ids[i] = box.KeyID(public)
			if conns[i], err = uplink.Connect(uplink.Config{Key: key, Token: token, Addresses: s.NATS, Anchor: anchor}); err == nil {
				testenv.Must(conns[i].Subscribe(wire.Resets.Subject(ids[i]), func(*nats.Msg) {}))
				testenv.Must(conns[i].Subscribe(wire.Leases.Subject(ids[i]), func(*nats.Msg) {}))
				b.Cleanup(conns[i].Close)
			}
			return err
		})
	}
	testenv.Check(b, connecting.Wait())
	eventually(b, "all are connected", func() bool { return !slices.ContainsFunc(conns, (*nats.Conn).IsReconnecting) })
	b.ReportMetric(boxes/time.Since(began).Seconds(), "connects/s")
	b.ReportMetric(float64((s.usage().cpu-before.cpu).Microseconds())/boxes, "cpu-µs/connect")

	ctx, stop := context.WithCancel(b.Context())
	var beating sync.WaitGroup
	defer beating.Wait()
	defer stop()
	for i := range conns {
		beating.Go(func() { beat(ctx, conns[i], ids[i]) })
	}
	s.awaitAudience(*crowdSize)
	heard, steady := testenv.Must(s.api().Overview(ctx)).Heartbeats, s.usage()
	time.Sleep(window)
	census, full := testenv.Must(s.api().Overview(ctx)), s.usage()
	if heard = census.Heartbeats - heard; census.Audience != *crowdSize {
		b.Errorf("the audience has fallen to %d", census.Audience)
	}
	b.ReportMetric(float64(heard)/window.Seconds(), "beats/s")
	b.ReportMetric(float64((full.cpu-steady.cpu-idle).Microseconds())/float64(heard), "cpu-µs/beat")
	b.ReportMetric((full.resident-before.resident)/boxes/1024, "KiB/box")
	b.ReportMetric(before.resident/(1<<20), "MiB-empty")
	if b.ReportMetric(0, "ns/op"); !restart {
		return
	}

	s.kill()
	began = time.Now()
	s.start()
	for audience := 0; audience < *crowdSize; {
		before := audience
		eventually(b, fmt.Sprint("more than ", before, " boxes are back"), func() bool {
			time.Sleep(100 * time.Millisecond)
			audience = testenv.Must(s.api().Overview(ctx)).Audience
			return audience > before
		})
	}
	b.ReportMetric(time.Since(began).Seconds(), "s-to-return")
}

func beat(ctx context.Context, conn *nats.Conn, id box.ID) {
	attributes := &box.Attributes{Arch: "arm", Numbers: map[string]float64{box.CPU: 1000, box.Memory: 512, box.Cores: 1}}
	heartbeat := wire.Heartbeat{Boot: 1, Attributes: wire.AppendAttributes(nil, attributes)}
	for next := rand.N(time.Second); ; next = time.Second {
		select {
		case <-ctx.Done():
			return
		case <-time.After(next):
		}
		heartbeat.Sequence++
		_ = conn.Publish(wire.Beats.Subject(id), heartbeat.Append(nil)) // it fails while offline, as a box's does
	}
}
