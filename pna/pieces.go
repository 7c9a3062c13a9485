package pna

import (
	"runtime/debug"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/pna/piececache"
)

// frugalCache frees memory before the sandbox loads each piece. Otherwise the last
// layer's window of 16 MiB would still be resident beside the next one's.
type frugalCache struct{ *piececache.Cache }

func (c frugalCache) Load(digest box.Digest) ([]byte, error) {
	debug.FreeOSMemory()
	return c.Cache.Load(digest)
}
