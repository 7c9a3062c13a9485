package piececache

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/diskusage"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/pna/dve"
)

// diskMargin stays free for the box's other files, and for the blocks of incomplete pieces.
const diskMargin = 8 << 20

type layerKey [sha256.Size]byte

func keyOf(layer layered.Layer) layerKey { return sha256.Sum256(fmt.Append(nil, layer)) }

// reservation is a layer that a box needs, and how many of its programs have it.
type reservation struct {
	layered.Layer
	count int
}

// piecesOf returns the sizes of the layers' pieces.
func piecesOf(layers map[layerKey]*reservation) map[box.Digest]int64 {
	sizes := map[box.Digest]int64{}
	for _, layer := range layers {
		for _, p := range layer.Pieces {
			sizes[p.Digest] = p.Size
		}
	}
	return sizes
}

// Reserve makes room for the layers, packed and unpacked, and keeps their pieces until
// [Cache.Release]. If they do not fit beside those already reserved, the error is a [dve.ErrNoRoom].
func (c *Cache) Reserve(layers []layered.Layer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := maps.Clone(c.reserved)
	for _, layer := range layers {
		if key := keyOf(layer); all[key] == nil {
			all[key] = &reservation{Layer: layer}
		}
	}
	if err := c.makeRoom(all); err != nil {
		return err
	}
	c.reserved = all
	c.count(layers, 1)
	return nil
}

// Release ends one reservation of the layers. Their pieces stay for as long as there is room.
func (c *Cache) Release(layers []layered.Layer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count(layers, -1)
	maps.DeleteFunc(c.reserved, func(_ layerKey, r *reservation) bool { return r.count == 0 })
}

func (c *Cache) count(layers []layered.Layer, change int) {
	now := c.now()
	for _, layer := range layers {
		c.reserved[keyOf(layer)].count += change
		for _, p := range layer.Pieces {
			c.touch(p.Digest, now)
		}
	}
}

// Check says why the cache cannot take the layers now, and returns nil if it can.
func (c *Cache) Check(layers []layered.Layer) error {
	if len(layers) == 0 {
		return nil
	}
	if err := c.Reserve(layers); err != nil {
		return err
	}
	defer c.Release(layers)
	probe := filepath.Join(c.config.Dir, "check")
	if err := c.write(probe, []byte{0}); err != nil {
		return err
	}
	return os.Remove(probe)
}

// demand is the bytes that a set of layers takes.
type demand struct {
	pieces           map[box.Digest]int64
	packed, unpacked int64
	// What has yet to be written. A layer that has just been reserved may be unpacked already, but only the sandbox knows.
	toReceive, toUnpack int64
}

func (c *Cache) demandOf(layers map[layerKey]*reservation) demand {
	d := demand{pieces: piecesOf(layers)}
	for digest, size := range d.pieces {
		d.packed += size
		if !c.has(layered.Piece{Digest: digest, Size: size}) {
			d.toReceive += size
		}
	}
	for _, layer := range layers {
		d.unpacked += layer.Size
		if layer.count == 0 || slices.ContainsFunc(layer.Pieces, func(p layered.Piece) bool { return !c.has(p) }) {
			d.toUnpack += layer.Size
		}
	}
	return d
}

// makeRoom drops what the layers do not need, as far as the limit or the disk requires.
func (c *Cache) makeRoom(layers map[layerKey]*reservation) error {
	d, limit := c.demandOf(layers), c.config.Limit
	if need := d.packed + d.unpacked; need > limit {
		return fmt.Errorf("%w: packed and unpacked it takes %d MiB, and --cache allows %d", dve.ErrNoRoom, mebibytes(need), limit>>20)
	}
	if d.toUnpack == 0 {
		return nil
	}
	if c.diskShortfall(d) > 0 {
		c.config.TrimUnpacked(d.unpacked - d.toUnpack) // unpacking again costs less than receiving again
	}
	short, unneeded := c.diskShortfall(d), c.size-(d.packed-d.toReceive)
	if short > unneeded {
		return fmt.Errorf("%w: it takes %d MiB more than is free in %s", dve.ErrNoRoom, mebibytes(short-unneeded), c.config.Dir)
	}
	overLimit := c.size + d.toReceive + max(d.unpacked, c.UnpackedLimit()) - limit
	c.evict(max(short, overLimit), d.pieces)
	c.config.TrimUnpacked(limit - c.size - d.toReceive - d.toUnpack)
	return nil
}

func (c *Cache) diskShortfall(d demand) int64 {
	free, size, err := diskusage.Of(filepath.Dir(c.config.Dir))
	if err != nil || size == 0 {
		return 0 // a write will tell
	}
	return d.toReceive + d.toUnpack + diskMargin - free
}

// mebibytes rounds up.
func mebibytes(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }
