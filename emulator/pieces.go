package emulator

import (
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/pna/piececache"
)

// cacheSize is for all boxes together, which may serve several of the largest images at once.
const cacheSize = 32 << 30

// tunerPieces is one tuner's view of the audience's cache. A piece is on disk once, but
// each tuner has to receive it. The tuner's agent guards the map.
type tunerPieces struct {
	*piececache.Cache
	received map[box.Digest]bool
}

func (t tunerPieces) Has(piece layered.Piece) bool {
	return t.received[piece.Digest] && t.Cache.Has(piece)
}

func (t tunerPieces) Put(piece box.Blob) error {
	t.received[piece.Digest] = true
	return t.Cache.Put(piece)
}
