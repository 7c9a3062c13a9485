package onair_test

import (
	"crypto/ed25519"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/tsmux"
)

const bitrate = 1_000_000

// station airs one image at a time, in stream time.
type station struct {
	t      *testing.T
	air    *onair.Air
	stream *tsmux.Mux
	blobs  onair.Images
	order  wire.Order
}

func newStation(t *testing.T) *station {
	config := onair.Config{Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), Bitrate: bitrate, Offline: true}
	return &station{t: t, air: onair.New(config, nil), blobs: onair.Images{}}
}

func (s *station) blob(kind onair.Kind, size int) box.Digest {
	content := make([]byte, size)
	testenv.Must(rand.NewChaCha8([32]byte{byte(len(s.blobs))}).Read(content))
	blob := box.NewBlob(content)
	source := onair.InMemory(blob)[blob.Digest].Source
	source.Streamed = kind == onair.Piece
	s.blobs[blob.Digest] = onair.Blob{Source: source, Kind: kind}
	return blob.Digest
}

// wake replaces the image on air with a new manifest of these pieces.
func (s *station) wake(pieces ...box.Digest) {
	s.order.Image = box.Image{Programs: map[box.Platform]box.Digest{box.WASI: s.blob(onair.Manifest, 600)}, Pieces: pieces}
	images := onair.Images{}
	for _, digest := range s.order.Image.Digests() {
		images[digest] = s.blobs[digest]
	}
	update, err := s.air.Prepare(&wire.Control{Orders: []wire.Order{s.order}}, images)
	testenv.Check(s.t, err)
	testenv.Check(s.t, update.Air())
	if s.stream == nil {
		s.stream = testenv.Must(s.air.Service())
	}
}

// receive tunes in a box that wants the manifest, and then the pieces. It returns the seconds that this takes.
func (s *station) receive(pieces ...box.Digest) float64 {
	manifest := wire.ImagePath(s.order.Image.Programs[box.WASI])
	missing := map[string]bool{manifest: true}
	var receiver *carousel.Receiver
	receiver = carousel.NewReceiver(carousel.ReceiverConfig{
		Want: func(path string) bool { return missing[path] },
		OnFile: func(path string, _ []byte) {
			delete(missing, path)
			for i := 0; path == manifest && i < len(pieces); i++ {
				missing[wire.ImagePath(pieces[i])] = true
			}
			receiver.Refresh()
		},
	})
	began := s.stream.Now()
	var packet tsmux.Packet
	for tick := began; len(missing) > 0; receiver.Feed(&packet) {
		if s.stream.Now() >= tick {
			testenv.Check(s.t, s.air.Share(time.Unix(0, int64(tick)), []centre.Headcount{{Order: s.order, Size: 1, Counts: census.Counts{Loading: 1}}}))
			tick += census.TickEvery
		}
		s.stream.Next(&packet)
	}
	return (s.stream.Now() - began).Seconds()
}

func TestABoxWaitsOnlyForThePiecesThatItLacks(t *testing.T) {
	s := newStation(t)
	check := func(who string, bytes, slack, took float64) {
		t.Helper()
		least := bytes * 8 / bitrate
		if t.Logf("%s: %.1f s", who, took); took < least || took > 1.12*least+slack {
			t.Errorf("%s waits %.1f s for %.0f bytes, which take %.1f s", who, took, bytes, least)
		}
	}
	runtime := []box.Digest{s.blob(onair.Piece, 4_000_000), s.blob(onair.Piece, 4_000_000), s.blob(onair.Piece, 2_000_000)}
	s.wake(runtime...)
	check("a new box", 10e6, 1, s.receive(runtime...))

	library := s.blob(onair.Piece, 3_000_000)
	s.wake(append(runtime, library)...)
	check("a box with the runtime", 3e6, 1, s.receive(library))

	script := s.blob(onair.Piece, 2000)
	s.wake(append(runtime, library, script)...)
	check("a box with all but the script", 2000, 1, s.receive(script))
	check("a new box", 13e6, 1, s.receive(append(runtime, library, script)...))
	check("a box with all but the script, woken later", 2000, 5, s.receive(script))
}
