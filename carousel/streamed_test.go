package carousel_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
)

// library is streamed files, with a record of the copies that it has handed out.
type library struct {
	files, whole []carousel.File
	paths        []string

	mu     sync.Mutex
	copies []weak.Pointer[byte]
}

func newLibrary(count, size int) *library {
	l := &library{}
	for i := range count {
		path, content := fmt.Sprintf("pieces/%d", count-i), noise(uint64(i), size)
		l.paths, l.whole = append(l.paths, path), append(l.whole, carousel.File{Path: path, Data: content})
		l.files = append(l.files, carousel.File{Path: path, Source: &carousel.Source{Size: size, Streamed: true, Load: func() ([]byte, error) {
			data := slices.Clone(content)
			l.mu.Lock()
			defer l.mu.Unlock()
			l.copies = append(l.copies, weak.Make(&data[0]))
			return data, nil
		}}})
	}
	return l
}

func (l *library) inMemory() int {
	runtime.GC()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.copies = slices.DeleteFunc(l.copies, func(p weak.Pointer[byte]) bool { return p.Value() == nil })
	return len(l.copies)
}

func (l *library) air(t *testing.T, config carousel.Config) *station {
	s := newStation(t, config, append(l.files, control(0))...)
	testenv.Check(t, s.SetSeries(carousel.Series{Paths: l.paths, Share: 0.98}))
	return s
}

func TestASeriesOfStreamedFilesArrivesInOneCycleThroughUpdates(t *testing.T) {
	for _, parity := range []float64{0, 0.2} {
		l := newLibrary(20, 100_000)
		s := l.air(t, carousel.Config{Bitrate: 10_000_000, Parity: parity, Offline: true})
		s.play(300 * time.Millisecond)
		var order []string
		v := newViewer(carousel.ReceiverConfig{Want: only(l.paths...), OnFile: func(path string, _ []byte) { order = append(order, path) }})
		var took time.Duration
		for i := 1; len(order) < len(l.paths) && i < 100; i++ {
			took += s.playUntil(func() bool { return len(order) == len(l.paths) }, 130*time.Millisecond, v)
			testenv.Must(s.Update(append(l.files, control(i))))
			if held := l.inMemory(); held > 3 { // the current, the next, and one that is being loaded for nothing
				t.Fatalf("the sender holds %d files", held)
			}
		}
		v.expect(t, l.whole...)
		if cycle := s.Schedule().Cycle; took > cycle+cycle/20 {
			t.Errorf("with parity %v it took %v, and a cycle is %v", parity, took, cycle)
		}
	}
}

func TestFilesThatJoinASeriesGoFirst(t *testing.T) {
	l := newLibrary(6, 50_000)
	s := newStation(t, carousel.Config{Bitrate: 10_000_000, Offline: true}, append(l.files, control(0))...)
	var order, wanted []string
	v := newViewer(carousel.ReceiverConfig{
		Spare:  -1,
		Want:   func(path string) bool { return slices.Contains(wanted, path) },
		OnFile: func(path string, _ []byte) { order = append(order, path) },
	})
	s.play(1110*time.Millisecond, v)
	wanted = l.paths
	v.Refresh()
	testenv.Check(t, s.SetSeries(carousel.Series{Paths: l.paths, Share: 1}))
	s.playUntil(func() bool { return len(order) == len(wanted) }, time.Minute, v)
	equal(t, l.paths, order)

	for _, series := range []carousel.Series{{Paths: []string{"none"}}, {Paths: l.paths, Share: 2}, {Paths: []string{l.paths[0], l.paths[0]}}} {
		if s.SetSeries(series) == nil {
			t.Errorf("%v is accepted", series)
		}
	}
}

func TestASourceThatHangsOrFailsHoldsUpNothingElse(t *testing.T) {
	hang := make(chan struct{})
	defer close(hang)
	l := newLibrary(3, 10_000)
	l.files[0].Source.Load = func() ([]byte, error) { return nil, errors.New("no disk") }
	l.files[2].Share, l.files[2].Source.Load = 0.5, func() ([]byte, error) {
		<-hang
		return nil, nil
	}
	plain := carousel.File{Path: "plain", Data: noise(9, 10_000)}
	s := newStation(t, carousel.Config{}, append(l.files, plain, control(0))...)
	testenv.Check(t, s.SetSeries(carousel.Series{Paths: l.paths[:2], Share: 0.4}))
	v := newViewer(carousel.ReceiverConfig{})
	s.playUntil(func() bool {
		runtime.Gosched() // loads take no stream time
		return len(v.files) == 3
	}, time.Hour, v)
	v.expect(t, l.whole[1], plain, control(0))
}

// scratch is a spill that damages its first file.
type scratch map[uint64][]byte

func (s scratch) Append(file uint64, data []byte) error {
	s[file] = append(s[file], data...)
	if file == 1 {
		s[file][len(s[file])/2]++
	}
	return nil
}

func (s scratch) Read(file uint64) ([]byte, error) { return s[file], nil }
func (s scratch) Remove(file uint64)               { delete(s, file) }

func TestUnderLossIncompleteFilesWaitInTheSpill(t *testing.T) {
	const count, size = 48, 500_000
	for _, c := range []struct{ parity, loss, cycles float64 }{{0, 0.001, 5}, {0.1, 0.002, 2.1}, {0.1, 0.01, 4}} {
		l := newLibrary(count, size)
		s := l.air(t, carousel.Config{Bitrate: 100_000_000, Parity: c.parity, Offline: true})
		s.loss = c.loss
		spill := scratch{}
		v := newViewer(carousel.ReceiverConfig{Want: only(l.paths...), Spill: spill})
		cycle := s.Schedule().Cycle
		took := s.playUntil(v.completes(), cycle, v)
		var held int64
		for _, path := range l.paths {
			if received, total := v.Progress(path); received < total {
				held += received
			}
		}
		for _, file := range spill {
			held -= int64(len(file))
		}
		if held > 10<<20 {
			t.Errorf("%+v: %d bytes are in memory", c, held)
		}
		took += s.playUntil(func() bool { return len(v.files) == count }, time.Minute, v)
		v.expect(t, l.whole...)
		if cycles := took.Seconds() / cycle.Seconds(); cycles > c.cycles || len(spill) > 0 {
			t.Errorf("%+v: it took %.2f cycles, and left %d files", c, cycles, len(spill))
		}
	}
}
