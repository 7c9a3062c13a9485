package carousel_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func loneFiles(count int) (files []carousel.File) {
	for i := range count {
		files = append(files, carousel.File{Path: fmt.Sprintf("d%d/%03d", i%3, i), Data: noise(uint64(i), 100), Alone: true})
	}
	return files
}

func TestManyModulesTakeSeveralDIIsAndOneCycle(t *testing.T) {
	for count, warnings := range map[int]int{137: 0, 400: 1} {
		files := loneFiles(count)
		s := newStation(t, carousel.Config{Profile: carousel.HbbTV}, files...)
		v := newViewer(carousel.ReceiverConfig{})
		s.playUntil(func() bool { return s.Cycles() == 1 }, time.Minute, v)
		v.expect(t, files...)
		equal(t, warnings, len(s.Report().Warnings))
	}
}

func TestSameTreeGivesSameBytes(t *testing.T) {
	files := mutate(rand.New(rand.NewPCG(1, 1)), nil, 80)
	record := func() []byte {
		return testenv.Must(io.ReadAll(io.LimitReader(newStation(t, carousel.Config{Parity: 0.2}, files...).mux, 1<<20)))
	}
	first := record()
	slices.Reverse(files)
	equal(t, true, bytes.Equal(first, record()))
}

func versionsOf(s *station) map[string]string {
	versions := map[string]string{}
	for _, file := range s.Schedule().Files {
		versions[file.Path] = fmt.Sprint(file.Module, "v", file.Version)
	}
	return versions
}

func TestUpdatesTouchOnlyWhatChanged(t *testing.T) {
	files := []carousel.File{{Path: "a", Data: noise(1, 40_000)}, {Path: "b", Data: noise(2, 40_000)}, {Path: "c", Data: noise(3, 20_000)}}
	s := newStation(t, carousel.Config{}, files...)
	for _, step := range []struct {
		change  func()
		changed int
		want    texts
	}{
		{func() { files[0].Data = bytes.Clone(files[0].Data) }, 0, texts{"a": "2v0", "b": "3v0", "c": "2v0"}},
		{func() { files[1].Data = noise(4, 40_000) }, 1, texts{"a": "2v0", "b": "3v1", "c": "2v0"}},
		{func() { files[0].Data = noise(5, 50_000) }, 3, texts{"a": "4v0", "b": "3v1", "c": "2v1"}},
		{func() { files = files[:2] }, 1, texts{"a": "4v0", "b": "3v1"}},
		{func() { files = append(files, carousel.File{Path: "d", Data: noise(6, 60_000)}) }, 2, texts{"a": "4v0", "b": "3v1", "d": "2v2"}},
	} {
		step.change()
		equal(t, step.changed, testenv.Must(s.Update(files)).Changed)
		equal(t, step.want, versionsOf(s))
	}
}

func TestSmallUpdateDoesNotRevisitLargeFiles(t *testing.T) {
	large := carousel.File{Path: "large", Data: bytes.Repeat([]byte("text"), 1<<20), Alone: true}
	s := newStation(t, carousel.Config{Parity: 0.35}, large, control(0))
	// Were the file read again, this forbidden change would show.
	large.Data[0] = 'n'
	equal(t, 2, testenv.Must(s.Update([]carousel.File{large, control(1)})).Changed)
}

func TestVersionsAreSavedFirstAndSurviveARestart(t *testing.T) {
	var saved []byte
	var refusal error
	config := carousel.Config{Save: func(state []byte) error {
		if refusal == nil {
			saved = state
		}
		return refusal
	}}
	edition := func(text string) carousel.File { return carousel.File{Path: "a", Data: []byte(text)} }
	s, v := newStation(t, config, edition("one")), newViewer(carousel.ReceiverConfig{})
	refusal = errors.New("disk full")
	if _, err := s.Update([]carousel.File{edition("two")}); !errors.Is(err, refusal) {
		t.Fatalf("got %v", err)
	}
	s.play(time.Second, v)
	v.expect(t, edition("one"))

	refusal = nil
	for _, step := range [][2]string{{"one", "2v0"}, {"six", "2v1"}, {"one", "2v2"}} {
		config.State = saved
		s = newStation(t, config, edition(step[0]))
		equal(t, texts{"a": step[1]}, versionsOf(s))
		s.play(time.Second, v)
		v.expect(t, edition(step[0]))
	}
	config.State = saved[:len(saved)-1]
	if _, err := carousel.NewSender(config, nil); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}

func TestCompressionOnlyWhereItPays(t *testing.T) {
	text := []byte(strings.Repeat("carousel ", 100_000))
	s := newStation(t, carousel.Config{Bitrate: 50e6},
		carousel.File{Path: "1 text", Data: text}, carousel.File{Path: "2 noise", Data: noise(1, 900_000)},
		carousel.File{Path: "3 half", Data: append(noise(2, 500_000), text...)}, carousel.File{Path: "4 small noise", Data: noise(3, 65_000)})
	v := newViewer(carousel.ReceiverConfig{})
	s.playUntil(v.completes(), time.Minute, v)
	var compressed []bool
	for _, m := range v.Listing().Modules[1:] {
		compressed = append(compressed, m.Compressed)
	}
	equal(t, []bool{true, false, true, false}, compressed)
}

func TestTreesThatTheFormatCannotCarry(t *testing.T) {
	var wide []carousel.File
	for i := range 1 << 16 {
		wide = append(wide, carousel.File{Path: fmt.Sprint(i)})
	}
	for want, files := range map[string][]carousel.File{
		"the limit is 254":            {{Path: "d/" + strings.Repeat("n", 255)}},
		"at most 266469332":           {{Path: "large", Data: make([]byte, carousel.MaxFileSize+1)}},
		"not a plain relative path":   {{Path: "a/../b"}},
		"spare slashes":               {{Path: "/a"}},
		"listed twice":                {{Path: "a"}, {Path: "a"}},
		"both a file and a directory": {{Path: "a"}, {Path: "a/b"}},
		"give 0 to 1":                 {{Path: "a", Share: 1.5}},
		"give 1 to 16383":             {{Path: "a", Events: []carousel.EventName{{Name: "go", ID: 0x4000}}}},
		"holds at most 65535":         wide,
	} {
		_, err := carousel.NewSender(carousel.Config{Events: true}, files)
		if _, ok := errors.AsType[*carousel.TreeError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFloodOfUpdatesStarvesNobody(t *testing.T) {
	image := carousel.File{Path: "image", Data: noise(1, 100_000)}
	s := newStation(t, carousel.Config{}, image, control(0))
	v := newViewer(carousel.ReceiverConfig{})
	for serial := range 600 {
		testenv.Must(s.Update([]carousel.File{image, control(serial)}))
		s.play(5*time.Millisecond, v)
	}
	s.play(100*time.Millisecond, v)
	v.expect(t, image, control(599))
}

func TestSenderChangesFromOtherGoroutines(t *testing.T) {
	tree := boxTree(100_000, 0.5)[:1]
	s := newStation(t, carousel.Config{Parity: 0.1, Events: true}, tree...)
	var changes sync.WaitGroup
	changes.Go(func() {
		for serial := range 50 {
			testenv.Must(s.Update(append(tree[:1:1], control(serial))))
			if err := errors.Join(s.SetShares(nil), s.Fire(0, 1, nil), s.SetApplications(carousel.Application{Entry: fmt.Sprint(serial)})); err != nil {
				t.Error(err)
			}
			s.Schedule()
		}
	})
	v := newViewer(carousel.ReceiverConfig{})
	s.play(20*time.Second, v)
	changes.Wait()
	s.play(3*time.Second, v)
	v.expect(t, tree[0], control(49))
}

func efficiency(files []carousel.File) float64 {
	sender := testenv.Must(carousel.NewSender(carousel.Config{Bitrate: 50e6}, files))
	mux := testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{Bare: true}))
	packets := 0
	for p := new(tsmux.Packet); sender.Cycles() == 0; packets++ {
		mux.Next(p)
	}
	return float64(sender.Report().Bytes) / float64(packets*tsmux.PacketSize)
}

func megabytes(count int) (files []carousel.File) {
	for i := range count {
		files = append(files, carousel.File{Path: fmt.Sprintf("file%02d.bin", i), Data: noise(uint64(i), 1<<20)})
	}
	return files
}

func TestPayloadEfficiency(t *testing.T) {
	if got := efficiency(megabytes(64)); got < 0.97 {
		t.Errorf("%.4f of the stream is payload, want 0.97", got)
	}
}

func TestLastSectionNumber(t *testing.T) {
	large := carousel.File{Path: "large", Data: noise(1, 1_100_000)}
	s, v := newStation(t, carousel.Config{}, large), newViewer(carousel.ReceiverConfig{})
	lasts := map[uint8]bool{}
	s.playUntil(v.completes(), time.Minute, v, tsmux.NewDemux(func(_ tsmux.PID, section tsmux.Section) { lasts[section.Header().Last] = true }))
	v.expect(t, large)
	equal(t, map[uint8]bool{0: true, 0xFE: true}, lasts)
}
