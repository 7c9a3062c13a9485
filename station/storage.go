package station

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/diskspace"
)

const (
	healthEvery = time.Second
	// The embedded server is started again only when the disk takes this much.
	roomToRestart = 4 << 20
)

// ErrStorage marks a station whose embedded server stopped storing, and can now be opened again.
var ErrStorage = errors.New("the embedded JetStream could not write")

// diskGuard pauses jobs while the disk is full, by reading no results. As in an outage
// of NATS, boxes keep theirs and send them again, and no retry is used up.
type diskGuard struct {
	box.Guard
	disk *diskspace.Budget
}

func (g diskGuard) Admits(id box.ID) bool { return g.Guard.Admits(id) && !g.disk.Full() }

func (g diskGuard) Charge(id box.ID, bytes int) {
	if !g.disk.Full() {
		g.Guard.Charge(id, bytes)
	}
}

// watchStorage logs when jobs pause and go on, and looks after the embedded server.
func (s *Station) watchStorage(ctx context.Context) error {
	log, wasFull, place := s.config.Log, false, "in "+s.config.Dir
	if s.embedded == nil {
		place = "within the NATS servers' max_file_store"
	}
	for ticks := time.Tick(healthEvery); ; {
		full := s.Disk.Full()
		if full && !wasFull {
			log.Error().Msgf("the disk is full, so jobs wait and uploads are refused: delete jobs, or make room %s", place)
		} else if wasFull && !full {
			log.Info().Msg("the disk has room again")
		}
		wasFull = full
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if err := s.checkStorage(); err != nil {
			return err
		}
	}
}

// checkStorage ends the station once an embedded server that failed to write can be
// started again. Until then the station stays on air.
func (s *Station) checkStorage() error {
	if s.embedded == nil {
		return nil
	}
	known, fault := s.storageFault.Load(), s.embedded.Health()
	switch {
	case known != nil:
		fault = *known
	case fault != nil:
		fault = fmt.Errorf("%w: %w", ErrStorage, fault)
	default:
		return nil
	}
	if !s.canWrite() {
		s.Disk.Release()
	}
	if s.canWrite() {
		return fault
	}
	if known == nil {
		s.config.Log.Error().Err(fault).Msgf("nothing can be stored: make room in %s, and the station goes on by itself", s.config.Dir)
		if s.Disk.Full() {
			fault = fmt.Errorf("%w: %w: have the operator make room", ErrStorage, provider.ErrNoSpace)
		}
		s.storageFault.Store(&fault)
	}
	return nil
}

func (s *Station) canWrite() bool {
	probe := filepath.Join(s.scratch, "room")
	return errors.Join(os.WriteFile(probe, make([]byte, roomToRestart), 0o600), os.Remove(probe)) == nil
}
