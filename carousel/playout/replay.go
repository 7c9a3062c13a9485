package playout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Replay plays a recorded stream in real time, and returns how much of it.
func Replay(ctx context.Context, input, output string, config tsmux.ReplayConfig, limit time.Duration, log zerolog.Logger) (time.Duration, error) {
	if err := checkDistinct(input, output); err != nil {
		return 0, StartError{err}
	}
	in, err := Open(ctx, input, limit)
	if err != nil {
		return 0, StartError{err}
	}
	defer in.Close()
	if config.Loop && in.Live() {
		return 0, StartError{fmt.Errorf("--loop needs a file, and %s is live", tsio.Redact(input))}
	}
	replay := tsmux.NewReplay(in, config)
	// An empty read finds out whether the stream can be played, before the output is touched.
	_, err = replay.Read(nil)
	if errors.Is(err, tsmux.ErrNoClock) {
		return 0, StartError{fmt.Errorf("%s: %w: give it with --mux-rate", tsio.Redact(input), err)}
	} else if err != nil {
		return 0, StartError{fmt.Errorf("%s: %w", tsio.Redact(input), err)}
	}
	var source tsio.Source = replay
	if in.Live() {
		source = fastClock{source}
	}
	err = send(ctx, []string{output}, source, limit, true, log)
	return replay.Now(), err
}
