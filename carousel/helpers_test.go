package carousel_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func noise(seed uint64, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

// station is a sender and its service.
type station struct {
	*carousel.Sender
	mux *tsmux.Mux
	// loss is the share of packets that reach no viewer.
	loss   float64
	random *rand.Rand
}

func newStation(t testing.TB, config carousel.Config, files ...carousel.File) *station {
	t.Helper()
	sender, err := carousel.NewSender(config, files)
	if err != nil {
		t.Fatal(err)
	}
	return &station{Sender: sender, mux: testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{})), random: rand.New(rand.NewPCG(1, 2))}
}

type feeder interface{ Feed(*tsmux.Packet) }

// playUntil feeds the viewers until done or the limit, and returns the stream time that it took.
func (s *station) playUntil(done func() bool, limit time.Duration, viewers ...feeder) time.Duration {
	start := s.mux.Now()
	var p tsmux.Packet
	for !done() && s.mux.Now()-start < limit {
		if s.mux.Next(&p); s.loss > 0 && s.random.Float64() < s.loss {
			continue
		}
		for _, v := range viewers {
			v.Feed(&p)
		}
	}
	return s.mux.Now() - start
}

func (s *station) play(d time.Duration, viewers ...feeder) {
	s.playUntil(func() bool { return false }, d, viewers...)
}

// viewer is a receiver and what it has delivered.
type viewer struct {
	*carousel.Receiver
	files      map[string][]byte
	deliveries map[string]int
	completed  int
}

func newViewer(config carousel.ReceiverConfig) *viewer {
	v := &viewer{files: map[string][]byte{}, deliveries: map[string]int{}}
	onFile, onComplete := config.OnFile, config.OnComplete
	config.OnFile = func(path string, data []byte) {
		v.files[path] = data
		if v.deliveries[path]++; onFile != nil {
			onFile(path, data)
		}
	}
	config.OnRemove = func(path string) { delete(v.files, path) }
	config.OnComplete = func() {
		if v.completed++; onComplete != nil {
			onComplete()
		}
	}
	v.Receiver = carousel.NewReceiver(config)
	return v
}

func (v *viewer) has(path string) func() bool { return func() bool { return v.deliveries[path] > 0 } }

// completes reports true once the viewer has completed a further state.
func (v *viewer) completes() func() bool {
	before := v.completed
	return func() bool { return v.completed > before }
}

func contents(files []carousel.File) map[string][]byte {
	byPath := map[string][]byte{}
	for _, file := range files {
		if !file.Dir && file.Events == nil {
			byPath[file.Path] = file.Data
		}
	}
	return byPath
}

func (v *viewer) expect(t testing.TB, files ...carousel.File) {
	t.Helper()
	equal(t, digests(contents(files)), digests(v.files))
}

func equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func only(paths ...string) func(string) bool {
	return func(path string) bool { return slices.Contains(paths, path) }
}

func digests(files map[string][]byte) map[string]string {
	sums := map[string]string{}
	for path, data := range files {
		sums[path] = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	return sums
}
