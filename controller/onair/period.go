package onair

import (
	"crypto/ed25519"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/wire"
)

// Beyond this size an image's period grows in proportion.
const largestSample = 1 << 20

// Period returns the seconds between repetitions of an incompressible image while
// its instance, the only one, fills. It lays out a real carousel to find out.
func Period(imageBytes, bitrate int64) (float64, error) {
	content := make([]byte, min(max(imageBytes, 1), largestSample))
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	blob := box.NewBlob(content)
	order := wire.Order{Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: blob.Digest}}}

	a := New(Config{Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), Bitrate: bitrate}, nil)
	update, err := a.Prepare(&wire.Control{Orders: []wire.Order{order}}, InMemory(blob))
	if err != nil {
		return 0, err
	}
	if err := update.Air(); err != nil {
		return 0, err
	}
	if err := a.Share(time.Time{}, []centre.Headcount{{Order: order, Size: 1, Counts: census.Counts{Selected: 1}}}); err != nil {
		return 0, err
	}
	files := a.sender.Schedule().Files
	image := slices.IndexFunc(files, func(file carousel.FileSchedule) bool { return file.Path == wire.ImagePath(blob.Digest) })
	return files[image].Period.Seconds() * max(float64(imageBytes)/largestSample, 1), nil
}
