package agent

import (
	"context"
	"errors"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/pna/monitor"
	"github.com/oddci/oddci/pna/piececache"
)

// pieceCache tells the monitors when the sandbox finds a piece lost.
type pieceCache struct {
	monitor.PieceCache
	agent *Agent
}

// Load has busy boxes drop their tasks before those can fail for a lost piece.
func (c pieceCache) Load(digest box.Digest) ([]byte, error) {
	content, err := c.PieceCache.Load(digest)
	if errors.Is(err, piececache.ErrLost) {
		c.agent.rareLog.Warn().Err(err).Stringer("piece", digest).Msg("fetching a piece again")
		c.agent.Do(func(now time.Time, boxes *monitor.Group) { boxes.RecheckPieces(now) })
	}
	return content, err
}

func (a *Agent) cacheFailed(program box.Program, err error) {
	a.rareLog.Warn().Err(err).Msg("the image cannot be stored")
	if a.config.CacheFailed != nil {
		a.start(func(ctx context.Context) { a.config.CacheFailed(ctx, program) })
	}
}
