package diskspace

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"time"
)

const (
	reserveFile = "reserve"
	reserveSize = 8 << 20
	nearlyFull  = 1 << 20
	retryAfter  = 5 * time.Second
)

// reserve is a file that is given up when the disk is full. JetStream needs room to
// delete: it writes tombstones, and copies what is left of a block of 8 MiB.
type reserve struct {
	path   string
	held   bool
	failed time.Time // when it last could not be written
}

func findReserve(dir string) reserve {
	path := filepath.Join(dir, reserveFile)
	info, err := os.Stat(path)
	return reserve{path: path, held: err == nil && info.Size() == reserveSize}
}

// takeFrom writes the file if it is missing and fits, and returns the room that is left.
// Without the file there is none, also under a quota that the free space does not show.
func (r *reserve) takeFrom(room int64) int64 {
	if r.held {
		return room
	}
	if room >= reserveSize && time.Since(r.failed) > retryAfter {
		content := make([]byte, reserveSize)
		rand.Read(content) // zeros take no room where files are compressed
		r.held = os.WriteFile(r.path, content, 0o600) == nil
		if r.held {
			return room - reserveSize
		}
		r.failed = time.Now()
		r.release()
	}
	return -1
}

func (r *reserve) release() {
	if os.RemoveAll(r.path) == nil {
		r.held = false
	}
}
