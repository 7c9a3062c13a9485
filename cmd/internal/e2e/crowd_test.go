//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

// firstDay is the README's three processes, with nothing but their addresses set.
type firstDay struct {
	*station
	tuner   string
	fleets  []*process
	samples []heartbeatSample
	behind  bool
}

type heartbeatSample struct {
	at    time.Time
	heard int64
}

func newFirstDay(t testing.TB, to, tuner string) *firstDay {
	d := &firstDay{station: newStation(t, "--to", to).withAgent(), tuner: tuner}
	d.dir = filepath.Join(d.dir, "oddci-state")
	d.args[3] = d.dir
	if status := start(t, command(t, "oddci", "serve", "--init", "--dir", d.dir)).wait(); status != 0 {
		t.Fatalf("serve --init: exit status %d", status)
	}
	return d
}

func (d *firstDay) tuneIn(tuner string, audience int) {
	d.fleets = append(d.fleets, start(d.t, command(d.t, "oddci", "emulate", "fleet", "--tuner", tuner,
		"--trust", d.file("station.pub"), "--token-file", d.file("fleet.token"), "--audience", strconv.Itoa(audience))))
}

// provision has no token, and finds the station's.
func (d *firstDay) provision(size int) *process {
	cmd := command(d.t, "oddci", "provision", "--json", "--size", strconv.Itoa(size), "--server", d.URL)
	cmd.Dir = filepath.Dir(d.dir)
	return start(d.t, cmd)
}

// watch samples the station's heartbeats for as long as the condition holds.
func (d *firstDay) watch(while func(provider.Overview) bool) {
	for deadline := time.Now().Add(2 * patience); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		overview := testenv.Must(d.api().Overview(d.t.Context()))
		d.samples = append(d.samples, heartbeatSample{time.Now(), overview.Heartbeats + int64(overview.HeartbeatsWaiting+overview.HeartbeatsDropped)})
		if d.behind = d.behind || overview.Behind; !while(overview) {
			return
		}
	}
	d.t.Fatal("gave up watching the station")
}

func (d *firstDay) watchFor(duration time.Duration) {
	end := time.Now().Add(duration)
	d.watch(func(provider.Overview) bool { return time.Now().Before(end) })
}

func (d *firstDay) awaitSize(provision *process, size int) {
	d.watch(func(provider.Overview) bool { return provision.running() })
	var result struct{ Size int }
	if status := provision.wait(); status != 0 || json.Unmarshal([]byte(provision.out.String()), &result) != nil || result.Size != size {
		d.t.Fatalf("provision ended with status %d and %s", status, provision.out.String())
	}
}

// peakRate is the most heartbeats a second over any two seconds.
func (d *firstDay) peakRate() (peak float64) {
	from := 0
	for _, to := range d.samples {
		for to.at.Sub(d.samples[min(from+1, len(d.samples)-1)].at) >= 2*time.Second {
			from++
		}
		peak = max(peak, float64(to.heard-d.samples[from].heard)/max(to.at.Sub(d.samples[from].at).Seconds(), 2))
	}
	return peak
}

// mostWoken stops the fleets, and adds up their own peaks, which the census cannot flatter.
func (d *firstDay) mostWoken() (sum int) {
	for _, fleet := range d.fleets {
		fleet.stop()
		sum += testenv.Must(strconv.Atoi(regexp.MustCompile(`most_woken=(\d+)`).FindStringSubmatch(fleet.log.String())[1]))
	}
	return sum
}

func TestTheFirstDayOnAir(t *testing.T) {
	t.Parallel()
	air := "udp://" + freeAddress()
	d := newFirstDay(t, air, air)
	d.program = agentless
	d.start()
	d.tuneIn(air, 20_000)
	d.awaitSize(d.provision(10_000), 10_000)
	if woken := d.mostWoken(); woken > 10_200 {
		t.Errorf("%d boxes woke", woken)
	}

	d.kill()
	credentials := make(chan string, 100)
	stranger := &httptest.Server{Listener: testenv.Must(net.Listen("tcp", strings.TrimPrefix(d.URL, "http://"))), Config: &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			credentials <- r.Header.Get("Authorization")
			w.WriteHeader(http.StatusUnauthorized)
		}),
	}}
	stranger.Start()
	defer stranger.Close()
	if d.provision(1).wait(); len(credentials) == 0 || strings.Contains(<-credentials, d.token("admin")) {
		t.Error("whoever has a dead station's address should be asked without its token")
	}
}

// BenchmarkCrowd wakes half of an audience that the station knows nothing of. The time
// counts from the last event of each story, to the end of oddci provision.
func BenchmarkCrowd(b *testing.B) {
	stories := []struct {
		name string
		tell func(d *firstDay, audience int) (from time.Time)
	}{{"station-first", stationFirst}, {"crowd-first", crowdFirst}, {"restart", restarted}}
	for _, audience := range []int{1e6, 2e6} {
		for _, story := range stories {
			b.Run(fmt.Sprint(story.name, "/", audience), func(b *testing.B) {
				air := "udp://" + freeAddress()
				d := newFirstDay(b, air, air)
				from := story.tell(d, audience)
				d.awaitSize(d.provision(audience/2), audience/2)
				d.report(b, from, audience/2)
			})
		}
		b.Run(fmt.Sprint("broadcast-returns/", audience), func(b *testing.B) { broadcastReturns(b, audience) })
	}
}

func stationFirst(d *firstDay, audience int) time.Time {
	d.start().awaitHealth(http.StatusOK)
	d.tuneIn(d.tuner, audience)
	return time.Now()
}

func crowdFirst(d *firstDay, audience int) time.Time {
	d.tuneIn(d.tuner, audience)
	time.Sleep(5 * time.Second)
	d.start()
	return time.Now()
}

func restarted(d *firstDay, audience int) time.Time {
	stationFirst(d, audience)
	d.watch(func(o provider.Overview) bool { return o.Audience < audience || !o.Settled })
	d.kill()
	d.start()
	return time.Now()
}

// broadcastReturns asks for half of the audience while three quarters hear nothing, so
// that the station has every reason to call too many.
func broadcastReturns(b *testing.B, audience int) {
	air, shadow := newTransmitter(b), newTransmitter(b)
	d := newFirstDay(b, air.address(), air.tuner())
	d.args = append(d.args, "--to", shadow.address())
	stationFirst(d, audience/4)
	d.tuneIn(shadow.tuner(), audience-audience/4)
	d.watch(func(o provider.Overview) bool { return o.Audience < audience || !o.Settled })
	shadow.silent.Store(true)
	provision := d.provision(audience / 2)
	d.watchFor(30 * time.Second)
	shadow.silent.Store(false)
	from := time.Now()
	d.awaitSize(provision, audience/2)
	d.report(b, from, audience/2)
}

func (d *firstDay) report(b *testing.B, from time.Time, size int) {
	b.ReportMetric(time.Since(from).Seconds(), "s")
	d.watchFor(5 * time.Second)
	b.ReportMetric(d.peakRate()/controller.DefaultHeartbeatRate, "peak/rate")
	b.ReportMetric(d.peak()/(1<<20), "station-MiB")
	b.ReportMetric(100*float64(d.mostWoken()-size)/float64(size), "%-over")
	if b.ReportMetric(0, "ns/op"); d.behind {
		b.Log("the station was behind for a while")
	}
}
