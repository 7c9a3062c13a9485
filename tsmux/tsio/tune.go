package tsio

import (
	"context"
	"io"

	"github.com/oddci/oddci/tsmux"
)

// TuneConfig says how to receive a stream.
type TuneConfig struct {
	// Loop plays a file over and over.
	Loop bool
	// Lazy saves CPU time: a live stream below 2 Mbit/s is read in batches, up to 200 ms late.
	Lazy bool
	// ApplicationType, if not 0, lets a DVB demultiplexer, a SAT>IP server or Tvheadend send only
	// the tables and carousels that lead to applications of this AIT type. Otherwise they send every PID.
	ApplicationType uint16
	// LogSilence logs when a live stream has brought nothing for five seconds, and when it is back.
	LogSilence bool
}

// Tune opens a stream address as a receiver sees it: a live input as it
// arrives, and a file at the pace of its PCRs.
func Tune(ctx context.Context, address string, config TuneConfig) (io.ReadCloser, error) {
	in, err := openInput(ctx, address, config)
	if err != nil {
		return nil, err
	}
	if in.Live() {
		if config.LogSilence {
			go in.background.logSilence(in.ctx, Redact(address))
		}
		return in, nil
	}
	return struct {
		io.Reader
		io.Closer
	}{paced(in.ctx, tsmux.NewReplay(in, tsmux.ReplayConfig{Loop: config.Loop})), in}, nil
}
