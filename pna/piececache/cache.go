// Package piececache keeps the pieces of images on a box's disk, between jobs and across reboots.
//
// A piece is a file named by its digest, whose modification time says when it was last needed.
// Nothing is synced: a file that a crash has damaged fails its digest, and is fetched again.
//
// It is not a stable API, and may change in any release.
package piececache

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/diskusage"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/pna/internal/hostfault"
)

// The default limit is half of the disk's free space, within these bounds. The largest
// holds a program and data of 2 GiB each, packed and unpacked.
const (
	MinDefaultLimit = 512 << 20
	maxDefaultLimit = 4*layered.MaxSize + 64<<20
)

// ErrLost marks a piece that is missing or damaged. The cache has dropped it, and all other
// reserved pieces that are.
var ErrLost = errors.New("the box's copy is missing or damaged")

// Config describes a cache.
type Config struct {
	Dir string // it need not exist, and may be deleted at any time
	// Limit is the bytes for pieces and their unpacked copies together. Zero is the default.
	Limit int64
	// TrimUnpacked has the sandbox drop unused programs until it takes at most size bytes.
	TrimUnpacked func(size int64)
}

// Cache is safe for concurrent use.
type Cache struct {
	config   Config
	capacity int64

	mu       sync.Mutex
	pieces   map[box.Digest]piece
	size     int64
	latest   time.Time // of all uses
	reserved map[layerKey]*reservation
	spills   int
}

type piece struct {
	size    int64
	lastUse time.Time
}

// Open takes stock of the directory. One that cannot be read is an empty cache.
func Open(config Config) *Cache {
	c := &Cache{config: config, pieces: map[box.Digest]piece{}, reserved: map[layerKey]*reservation{}}
	_ = os.RemoveAll(c.spillDir())
	entries, _ := os.ReadDir(config.Dir)
	for _, entry := range entries {
		var digest box.Digest
		info, err := entry.Info()
		if err != nil || digest.UnmarshalText([]byte(entry.Name())) != nil {
			continue
		}
		c.pieces[digest] = piece{info.Size(), info.ModTime()}
		c.size += info.Size()
		if info.ModTime().After(c.latest) {
			c.latest = info.ModTime()
		}
	}
	free, diskSize, err := diskusage.Of(filepath.Dir(config.Dir))
	if config.Limit == 0 {
		c.config.Limit = min(max(roundDown((free+c.size)/2), MinDefaultLimit), maxDefaultLimit)
	}
	c.capacity = c.config.Limit
	if err == nil && diskSize > 0 {
		c.capacity = min(c.capacity, roundDown(free+c.size))
	}
	c.evict(c.size-c.UnpackedLimit(), nil) // the owner may have lowered the limit
	return c
}

// roundDown keeps a size's three highest bits, so that boxes of one model report much the same.
func roundDown(size int64) int64 {
	shift := max(bits.Len64(uint64(size))-3, 0)
	return size >> shift << shift
}

// Capacity is the limit, or less if the disk had less room at the start.
func (c *Cache) Capacity() int64 { return c.capacity }

// UnpackedLimit is the sandbox's part of the limit. Only reserved layers take it beyond that.
func (c *Cache) UnpackedLimit() int64 { return max(c.config.Limit/2, 1) }

func (c *Cache) path(digest box.Digest) string { return filepath.Join(c.config.Dir, digest.String()) }

// Has reports whether the cache lists a piece. It does not look at the disk.
func (c *Cache) Has(wanted layered.Piece) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.has(wanted)
}

func (c *Cache) has(wanted layered.Piece) bool { return c.pieces[wanted.Digest].size == wanted.Size }

// Put stores a verified piece of a reserved layer.
func (c *Cache) Put(blob box.Blob) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := int64(len(blob.Bytes))
	if c.has(layered.Piece{Digest: blob.Digest, Size: size}) {
		return nil
	}
	c.remove(blob.Digest)
	if err := c.write(c.path(blob.Digest), blob.Bytes); err != nil {
		return err
	}
	c.pieces[blob.Digest] = piece{size: size}
	c.size += size
	c.touch(blob.Digest, c.now())
	return nil
}

func (c *Cache) write(path string, content []byte) error {
	if err := os.MkdirAll(c.config.Dir, 0o700); err != nil {
		return err
	}
	err := os.WriteFile(path, content, 0o600)
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}

// Load is a [box.PieceLoader]. After one damaged piece it checks all that are reserved,
// so that one cycle of the carousel replaces them all.
func (c *Cache) Load(digest box.Digest) ([]byte, error) {
	content, err := c.read(digest)
	if !errors.Is(err, ErrLost) {
		return content, err
	}
	c.mu.Lock()
	others := slices.Collect(maps.Keys(piecesOf(c.reserved)))
	c.mu.Unlock()
	for _, other := range others {
		_, _ = c.read(other)
	}
	return nil, err
}

func (c *Cache) read(digest box.Digest) ([]byte, error) {
	c.mu.Lock()
	before, listed := c.pieces[digest]
	c.mu.Unlock()
	if !listed {
		return nil, ErrLost
	}
	content, err := c.readFile(digest, before.size)
	if err == nil && box.NewBlob(content).Digest == digest {
		return content, nil
	}
	if hostfault.IsShortage(err) {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(digest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %w", ErrLost, err)
	}
	return nil, ErrLost
}

func (c *Cache) readFile(digest box.Digest, size int64) ([]byte, error) {
	file, err := os.Open(c.path(digest))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, min(size, layered.MaxPiece))
	_, err = file.ReadAt(content, 0)
	return content, err
}

func (c *Cache) remove(digest box.Digest) {
	c.size -= c.pieces[digest].size
	delete(c.pieces, digest)
	_ = os.RemoveAll(c.path(digest)) // what stays is overwritten, or found at the next start
}

// now never goes back, although a box's clock may start from 1970 at each boot.
func (c *Cache) now() time.Time {
	c.latest = c.latest.Add(time.Millisecond)
	if now := time.Now().Round(0); now.After(c.latest) {
		c.latest = now
	}
	return c.latest
}

func (c *Cache) touch(digest box.Digest, now time.Time) {
	if p, ok := c.pieces[digest]; ok {
		c.pieces[digest] = piece{p.size, now}
		_ = os.Chtimes(c.path(digest), now, now) // it only orders evictions after a reboot
	}
}

// evict removes at least so many bytes of pieces if it can, the least recently used first.
func (c *Cache) evict(bytes int64, keep map[box.Digest]int64) {
	if bytes <= 0 {
		return
	}
	byAge := slices.SortedFunc(maps.Keys(c.pieces), func(a, b box.Digest) int { return c.pieces[a].lastUse.Compare(c.pieces[b].lastUse) })
	for _, digest := range byAge {
		if _, kept := keep[digest]; !kept && bytes > 0 {
			bytes -= c.pieces[digest].size
			c.remove(digest)
		}
	}
}
