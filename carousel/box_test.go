package carousel_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

const controlInterval = 500 * time.Millisecond

func control(serial int) carousel.File {
	return carousel.File{Path: "control", Data: noise(uint64(serial), 1000+serial%7), Interval: controlInterval}
}

// boxTree is what a station that wakes boxes has on air, beside control.
func boxTree(imageSize int, share float64) []carousel.File {
	return []carousel.File{
		{Path: "images/wanted", Data: noise(1, imageSize), Share: share},
		{Path: "agent/linux-arm", Data: noise(2, 3_500_000), Alone: true},
	}
}

// waitRatio returns the mean time from a random tune-in until done, over I/β.
func waitRatio(s *station, size, trials int, config carousel.ReceiverConfig, done func(*viewer) bool, everyHalfSecond func()) float64 {
	ideal := float64(size) * 8 / float64(s.Config().Bitrate)
	var total time.Duration
	for range trials {
		s.play(time.Duration(s.random.Float64() * ideal * float64(time.Second)))
		v := newViewer(config)
		for !done(v) {
			total += s.playUntil(func() bool { return done(v) }, controlInterval, v)
			everyHalfSecond()
		}
	}
	return total.Seconds() / float64(trials) / ideal
}

func imageWaitRatio(t testing.TB, trials int, changing bool) float64 {
	const size = 4 << 20
	tree, serial := boxTree(size, 0.99), 0
	s := newStation(t, carousel.Config{}, append(tree, control(0))...)
	config := carousel.ReceiverConfig{Want: only("control", "images/wanted"), Reread: only("control")}
	return waitRatio(s, size, trials, config, func(v *viewer) bool { return v.has("images/wanted")() }, func() {
		if serial++; changing {
			// Shares that are set after each update must work as well as lasting ones.
			tree[0].Share, tree[0].Alone = 0, true
			testenv.Must(s.Update(append(tree, control(serial))))
			equal(t, nil, s.SetShares(map[string]float64{"images/wanted": 0.99}))
		}
	})
}

func TestImageArrivesInLittleMoreThanItsOwnTime(t *testing.T) {
	for _, changing := range []bool{false, true} {
		ratio := imageWaitRatio(t, 4, changing)
		if t.Logf("control changing %v: %.3f I/β", changing, ratio); ratio > 1.10 || ratio < 1 {
			t.Errorf("want 1 to 1.10")
		}
	}
}

func TestControlRepeatsTwiceASecondAndIsReadEachTime(t *testing.T) {
	for _, rate := range []int64{200_000, 1_000_000, 20_000_000} {
		s := newStation(t, carousel.Config{Bitrate: rate}, append(boxTree(1<<20, 0.99), control(0))...)
		var last, longest time.Duration
		v := newViewer(carousel.ReceiverConfig{Want: only("control"), Reread: only("control"), OnFile: func(string, []byte) {
			last, longest = s.mux.Now(), max(longest, s.mux.Now()-last)
		}})
		s.play(10*time.Second, v)
		if longest > controlInterval || v.deliveries["control"] < 20 || len(v.files) != 1 {
			t.Errorf("%d bit/s: %v deliveries, at most %v apart", rate, v.deliveries, longest)
		}
	}
}

func TestChangedControlGoesOutAtOnce(t *testing.T) {
	tree := boxTree(1<<20, 0.99)
	s := newStation(t, carousel.Config{}, append(tree, control(0))...)
	v := newViewer(carousel.ReceiverConfig{Want: only("control")})
	s.play(time.Second, v)
	for serial := 1; serial < 300; serial++ {
		report := testenv.Must(s.Update(append(tree, control(serial))))
		took := s.playUntil(func() bool { return bytes.Equal(v.files["control"], control(serial).Data) }, time.Second, v)
		if took > 60*time.Millisecond || report.Changed != 2 {
			t.Fatalf("serial %d took %v and changed %d modules, want control's and the root's", serial, took, report.Changed)
		}
		s.play(70*time.Millisecond, v)
	}
}

func TestRereadSeesThroughAWrappedVersion(t *testing.T) {
	s := newStation(t, carousel.Config{}, control(0))
	rereading := newViewer(carousel.ReceiverConfig{Reread: only("control")})
	trusting := newViewer(carousel.ReceiverConfig{})
	s.play(time.Second, rereading, trusting)
	last := carousel.File{Path: "control", Interval: controlInterval}
	for serial := range uint64(256) {
		last.Data = noise(serial+1, 1000)
		testenv.Must(s.Update([]carousel.File{last}))
	}
	s.play(time.Second, rereading, trusting)
	rereading.expect(t, last)
	trusting.expect(t, control(0))
}

func TestWishKeepsTheBlocksThatJustWentBy(t *testing.T) {
	tree := append(boxTree(300_000, 0.99), control(0))
	for spare, immediate := range map[int64]bool{0: true, 100_000: false} {
		s := newStation(t, carousel.Config{}, tree...)
		wishes := map[string]bool{}
		v := newViewer(carousel.ReceiverConfig{Want: func(path string) bool { return wishes[path] }, Spare: spare})
		s.play(4*time.Second, v)
		equal(t, 0, len(v.files))
		wishes["images/wanted"] = true
		v.Refresh()
		equal(t, immediate, v.has("images/wanted")())
		if received, total := v.Progress("images/wanted"); total != 300_044 || received < 80_000 || (received == total) != immediate {
			t.Errorf("progress is %d of %d", received, total)
		}
		s.play(3*time.Second, v)
		v.expect(t, tree[0])
	}
}

func TestCallbacksMayChangeWishesAndAskAgain(t *testing.T) {
	tree := append(boxTree(100_000, 0.99), control(0))
	s := newStation(t, carousel.Config{}, tree...)
	var v *viewer
	var times []time.Duration
	v = newViewer(carousel.ReceiverConfig{
		Want: func(path string) bool { return path == "control" || path == "images/wanted" && v.has("control")() },
		OnFile: func(path string, _ []byte) {
			if path == "control" {
				v.Refresh()
			} else if times = append(times, s.mux.Now()); len(times) == 1 {
				v.Reacquire(path)
			}
		},
	})
	s.play(5*time.Second, v)
	if len(times) != 2 || times[1]-times[0] < 800*time.Millisecond {
		t.Errorf("delivered at %v, want twice and a round apart", times)
	}
}

func TestSharesChangeLiveAndNobodyStarves(t *testing.T) {
	files := []carousel.File{
		{Path: "a", Data: noise(1, 200_000), Share: 1}, {Path: "b", Data: noise(2, 200_000), Alone: true}, {Path: "c", Data: noise(3, 9000)},
	}
	s := newStation(t, carousel.Config{}, files...)
	before := s.Schedule()
	if err := s.SetShares(map[string]float64{"b": 1}); err != nil {
		t.Fatal(err)
	}
	for i, file := range s.Schedule().Files {
		equal(t, before.Files[i].Version, file.Version)
		v := newViewer(carousel.ReceiverConfig{})
		took := s.playUntil(v.has(file.Path), time.Hour, v)
		if took > file.WorstWait*102/100 || file.Path == "b" && (took > 2*time.Second || file.Share < 0.95) {
			t.Errorf("%+v took %v", file, took)
		}
	}
	if err := s.SetShares(map[string]float64{"c": 1}); err == nil {
		t.Error("a file in a common module got a share")
	}
}

func TestAITFollowsTheApplications(t *testing.T) {
	s := newStation(t, carousel.Config{}, control(0))
	var seen []string
	v := newViewer(carousel.ReceiverConfig{OnAIT: func(ait tsmux.AIT) {
		text := fmt.Appendf(nil, "%#x", ait.Type)
		for _, app := range ait.Applications {
			text = fmt.Append(text, " ", app.Control, " ", ait.Locate(app).Entry)
		}
		seen = append(seen, string(text))
	}})
	for _, applications := range [][]carousel.Application{nil, {{Entry: "agent"}}, {{Entry: "agent", Control: tsmux.ControlKill}}, nil} {
		if err := s.SetApplications(applications...); err != nil {
			t.Fatal(err)
		}
		s.play(2*time.Second, v)
	}
	equal(t, []string{"0x7f00 AUTOSTART agent", "0x7f00 KILL agent", "0x7f00"}, seen)
}

func parityWaitRatio(t testing.TB, config carousel.Config, loss float64, files, trials int) float64 {
	const size = 4 << 20
	var tree []carousel.File
	for i := range files {
		tree = append(tree, carousel.File{Path: fmt.Sprintf("d%d/f%d", i%8, i), Data: noise(uint64(i), size/files)})
	}
	s := newStation(t, config, tree...)
	s.loss = loss
	return waitRatio(s, size, trials, carousel.ReceiverConfig{}, func(v *viewer) bool {
		if v.completed > 0 {
			v.expect(t, tree...)
		}
		return v.completed > 0
	}, func() {})
}

func TestParityBeatsLoss(t *testing.T) {
	for _, c := range []struct {
		loss, most float64
		files      int
	}{{0.01, 1.17, 1}, {0.05, 1.5, 1}, {0.01, 1.25, 64}, {0.01, 1.35, 1024}} {
		if ratio := parityWaitRatio(t, carousel.Config{Parity: 0.35}, c.loss, c.files, 3); ratio > c.most {
			t.Errorf("%+v: %.3f I/β", c, ratio)
		}
	}
}

func TestAgainFindsAFileThatAReusedVersionHides(t *testing.T) {
	before, after := carousel.File{Path: "images/aaaa", Data: noise(1, 99)}, carousel.File{Path: "images/bbbb", Data: noise(2, 99)}
	v := newViewer(carousel.ReceiverConfig{})
	newStation(t, carousel.Config{NoCompression: true}, before).play(time.Second, v)
	forgetful := newStation(t, carousel.Config{NoCompression: true}, after)
	forgetful.play(time.Second, v)
	v.expect(t, before)
	for range 2 {
		v.Reacquire(after.Path)
		forgetful.play(time.Second, v)
	}
	v.expect(t, after)
}
