package tsio

import (
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

// fakeDemux stands in for the device. It has few filters, and like some drivers forgets them at a change of channel.
type fakeDemux struct {
	mutex    sync.Mutex
	mux      *tsmux.Mux // nil without a signal
	filters  int
	pids     []tsmux.PID
	deadline time.Time
	overflow bool
	open     int
}

func (d *fakeDemux) locked(do func()) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	do()
}

func (d *fakeDemux) start(pid tsmux.PID) error {
	d.locked(func() { d.pids, d.open = []tsmux.PID{pid}, d.open+1 })
	return nil
}

func (d *fakeDemux) add(pid tsmux.PID) (err error) {
	d.locked(func() {
		if len(d.pids) == d.filters {
			err = syscall.EBUSY
		} else {
			d.pids = append(d.pids, pid)
		}
	})
	return err
}

func (d *fakeDemux) remove(pid tsmux.PID) error {
	d.locked(func() { d.pids = slices.DeleteFunc(d.pids, func(p tsmux.PID) bool { return p == pid }) })
	return nil
}

func (d *fakeDemux) SetReadDeadline(at time.Time) error {
	d.deadline = at
	return nil
}

func (d *fakeDemux) Close() error {
	d.locked(func() { d.open-- })
	return nil
}

func (d *fakeDemux) Read(b []byte) (n int, err error) {
	for n == 0 && err == nil {
		time.Sleep(100 * time.Millisecond)
		d.locked(func() {
			switch {
			case d.overflow:
				d.overflow, err = false, syscall.EOVERFLOW
			case d.open == 0 || time.Now().After(d.deadline):
				err = os.ErrDeadlineExceeded
			case d.mux != nil:
				n = copy(b, filtered(d.mux, d.pids))
			}
		})
	}
	return n, err
}

func (d *fakeDemux) after(wait time.Duration) (pids []tsmux.PID) {
	time.Sleep(wait)
	d.locked(func() { pids = slices.Sorted(slices.Values(d.pids)) })
	return pids
}

// tuneTo runs a test in virtual time, while an input reads the device.
func tuneTo(t *testing.T, d *fakeDemux, applicationType uint16, test func(*testing.T, *sharedLog)) {
	synctest.Test(t, func(t *testing.T) {
		log := new(sharedLog)
		in := newInput(zerolog.New(log).WithContext(t.Context()))
		testenv.Check(t, in.openDemux("demux0", TuneConfig{ApplicationType: applicationType}, func() (demuxDevice, error) { return d, nil }))
		go in.background.logSilence(in.ctx, "demux0")
		go func() { _, _ = io.Copy(io.Discard, in) }()
		test(t, log)
		in.Close()
		if d.after(time.Second); d.open != 0 {
			t.Errorf("the device is left open %d times", d.open)
		}
	})
}

func TestFiltersFollowTheTables(t *testing.T) {
	for name, c := range map[string]struct {
		channel
		filters int
		within  time.Duration
	}{
		"three programs":      {channel{programs: 3, wanted: 2}, 32, 2 * time.Second},
		"forty programs":      {channel{programs: 40, wanted: 39}, 16, 20 * time.Second},
		"only the AIT tells":  {channel{programs: 12, wanted: 11, unsignalled: true}, 16, 5 * time.Second},
		"six filters to have": {channel{programs: 10, wanted: 9}, 6, 20 * time.Second},
	} {
		d := &fakeDemux{mux: c.mux(), filters: c.filters}
		tuneTo(t, d, wantedType, func(t *testing.T, _ *sharedLog) {
			if got := d.after(c.within); !slices.Equal(got, c.needed()) {
				t.Errorf("%s: the filters are %v, want %v", name, got, c.needed())
			}
		})
	}
}

func TestACarouselWithoutAnAITKeepsItsFilters(t *testing.T) {
	c := channel{programs: 20, wanted: 17, noAIT: true}
	d := &fakeDemux{mux: c.mux(), filters: maxFilters}
	tuneTo(t, d, wantedType, func(t *testing.T, log *sharedLog) {
		d.after(10 * time.Second)
		for range 60 {
			if got := d.after(time.Second); len(appendNew(got, c.needed()[:4]...)) > len(got) || log.String() != "" {
				t.Fatalf("the filters are %v: %s", got, log)
			}
		}
	})
}

func TestAChangeOfChannelAndASilence(t *testing.T) {
	first, second := channel{id: 1, programs: 3, wanted: 1}, channel{id: 2, programs: 3, wanted: 3}
	d := &fakeDemux{mux: first.mux(), filters: 32}
	tuneTo(t, d, wantedType, func(t *testing.T, log *sharedLog) {
		d.after(2 * time.Second)
		d.locked(func() { d.mux, d.overflow = second.mux(), true })
		if got := d.after(2 * time.Second); !slices.Equal(got, second.needed()) || log.String() != "" {
			t.Errorf("on the second channel the filters are %v: %s", got, log)
		}
		d.locked(func() { d.mux = nil })
		d.after(time.Minute)
		d.locked(func() { d.mux, d.pids = first.mux(), nil })
		if got := d.after(3 * silentAfter); !slices.Equal(got, first.needed()) {
			t.Errorf("after the silence the filters are %v", got)
		}
		if text := log.String(); strings.Count(text, "is silent") != 1 || strings.Count(text, "heard again") != 1 {
			t.Error(text)
		}
	})
}

func TestToolsGetTheWholeMultiplex(t *testing.T) {
	d := &fakeDemux{mux: channel{programs: 2}.mux()}
	tuneTo(t, d, 0, func(t *testing.T, _ *sharedLog) {
		if got := d.after(time.Second); !slices.Equal(got, []tsmux.PID{allPIDs}) {
			t.Error(got)
		}
	})
}

func FuzzFollower(f *testing.F) {
	for _, c := range []channel{{programs: 2, wanted: 1}, {programs: 20}} {
		f.Add(testenv.Must(tsmux.PAT{Programs: []tsmux.Program{{Number: 1, PID: 100}}}.Sections())[0].Body(),
			testenv.Must(tsmux.PMT{Components: c.components(1)}.Sections())[0].Body())
	}
	f.Fuzz(func(t *testing.T, pat, pmt []byte) {
		follower := newPIDFollower(wantedType)
		follower.feed(pat)
		follower.handle(0, tsmux.AppendSection(nil, tsmux.SectionHeader{}, pat[:min(len(pat), 1000)]))
		follower.handle(100, tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: tsmux.TablePMT, Extension: 1}, pmt[:min(len(pmt), 1000)]))
		for second := range int64(5) {
			if follower.update(time.Unix(second, 0)); len(follower.pids) > maxFilters || follower.pids[0] != tsmux.PIDPAT {
				t.Fatal(follower.pids)
			}
		}
	})
}
