package onair

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/wire"
)

// The awaited blobs divide their share by size, so that they arrive together. Manifests
// and pieces go in two series, one file after another:
//
//   - The short series has the manifests and the smallest pieces, such as a script. It repeats
//     often, because a box that holds the other layers waits for nothing else.
//   - The long series has the other pieces, the newest first: boxes are likely to hold the older.
const (
	// The images that boxes are waiting for get nearly all the rate while an instance
	// fills. While it only replaces lost boxes they get half, since under churn that
	// never ends and boxes that are still booting need the agent.
	fillingShare   = 0.98
	replacingShare = 0.5
	fillingBelow   = 0.9 // of its size

	// The short series takes pieces up to this fraction of the bytes of all.
	shortFraction = 1.0 / 1000

	// A box keeps only the pieces that its manifest names. So when a manifest is new, the short
	// series has most of the two's share until woken boxes have had time to read it.
	leadShare = 0.9
	leadTime  = 2 * controlInterval

	// maxRemembered bounds the pieces whose age is known, some 250 GB of them.
	maxRemembered = 1 << 16
)

// Share divides the rate among the blobs that boxes are waiting for.
func (a *Air) Share(now time.Time, counts []centre.Headcount) error {
	var awaited []box.Digest
	total := replacingShare
	for _, count := range counts {
		if count.Released || count.Selected+count.Loading == 0 {
			continue
		}
		if float64(count.Busy) < fillingBelow*float64(count.Size) {
			total = fillingShare
		}
		awaited = append(awaited, count.Order.Image.Digests()...)
	}
	return a.divide(now, awaited, total)
}

// ShareBySize divides the rate between an image and the agents, for the shortest whole cycle.
func (a *Air) ShareBySize(image box.Image) error {
	var agentBytes float64
	for _, agent := range a.config.Agents {
		agentBytes += float64(len(agent.Bytes))
	}
	digests := image.Digests()
	a.noteAwaited(digests) // so it has no lead time
	size := a.sizeOf(digests)
	return a.divide(a.leadEnds, digests, size/(size+agentBytes))
}

func (a *Air) divide(now time.Time, awaited []box.Digest, total float64) error {
	newManifest := a.noteAwaited(awaited)
	plain, short, long := a.classify(awaited)
	shortBytes, longBytes := a.sizeOf(short), a.sizeOf(long)
	// The copy for sets takes as long on air as its blob.
	copied := slices.DeleteFunc(slices.Clone(plain), func(digest box.Digest) bool { return a.texts[digest] == nil })
	perByte := total / (a.sizeOf(plain) + a.sizeOf(copied) + shortBytes + longBytes)
	shares := map[string]float64{}
	for _, digest := range plain {
		shares[wire.ImagePath(digest)] = perByte * float64(a.images[digest].Size)
	}
	for _, digest := range copied {
		shares[textPath(digest)] = shares[wire.ImagePath(digest)]
	}
	if newManifest {
		a.leadEnds = now.Add(leadTime + time.Duration(2*8*shortBytes/float64(a.config.Bitrate)*float64(time.Second)))
	}
	var series []carousel.Series
	if both := perByte * (shortBytes + longBytes); shortBytes+longBytes > 0 {
		// The square-root rule of broadcast scheduling makes the sum of the two waits least.
		part := math.Sqrt(shortBytes) / (math.Sqrt(shortBytes) + math.Sqrt(longBytes))
		if now.Before(a.leadEnds) {
			part = max(part, leadShare)
		}
		both = min(both, total) // it may have been rounded up
		series = []carousel.Series{{Paths: pathsOf(short), Share: both * part}, {Paths: pathsOf(long), Share: both * (1 - part)}}
	}
	return a.apply(shares, series)
}

func (a *Air) apply(shares map[string]float64, series []carousel.Series) error {
	if !reflect.DeepEqual(series, a.series) {
		if err := a.sender.SetSeries(series...); err != nil {
			return err
		}
		a.series = series
	}
	if maps.Equal(shares, a.shares) {
		return nil
	}
	a.shares = shares
	return a.sender.SetShares(shares)
}

// noteAwaited gives an age to the manifests and pieces that no box has waited for yet.
func (a *Air) noteAwaited(awaited []box.Digest) (newManifest bool) {
	a.round++
	if len(a.firstAwaited) > maxRemembered {
		maps.DeleteFunc(a.firstAwaited, func(digest box.Digest, _ uint64) bool { return a.images[digest].Size == 0 })
	}
	for _, digest := range awaited {
		if blob := a.images[digest]; blob.Kind != Plain && a.firstAwaited[digest] == 0 {
			a.firstAwaited[digest] = a.round
			newManifest = newManifest || blob.Kind == Manifest
		}
	}
	return newManifest
}

// classify lists each awaited blob that is on air once, in an order that depends on no map.
func (a *Air) classify(awaited []box.Digest) (plain, short, long []box.Digest) {
	slices.SortFunc(awaited, func(x, y box.Digest) int {
		return cmp.Or(cmp.Compare(a.images[x].Size, a.images[y].Size), slices.Compare(x[:], y[:]))
	})
	awaited = slices.Compact(awaited)
	room := shortFraction * a.sizeOf(awaited)
	for _, digest := range awaited {
		switch blob := a.images[digest]; {
		case blob.Size == 0:
		case blob.Kind == Plain:
			plain = append(plain, digest)
		case blob.Kind == Manifest:
			short = append(short, digest)
		case float64(blob.Size) <= room:
			short, room = append(short, digest), room-float64(blob.Size)
		default:
			long = append(long, digest)
		}
	}
	slices.SortStableFunc(long, func(x, y box.Digest) int { return cmp.Compare(a.firstAwaited[y], a.firstAwaited[x]) })
	return plain, short, long
}

func (a *Air) sizeOf(digests []box.Digest) (bytes float64) {
	for _, digest := range digests {
		bytes += float64(a.images[digest].Size)
	}
	return bytes
}

func pathsOf(digests []box.Digest) (paths []string) {
	for _, digest := range digests {
		paths = append(paths, wire.ImagePath(digest))
	}
	return paths
}
