package tv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// tuner feeds the set. A recording plays from its start whenever the set comes on. A live
// stream is read all along, since a pipe cannot be opened twice, and is dropped while the set is off.
type tuner struct {
	config    Config
	live      bool
	liveEnded atomic.Pointer[string]
	receive   func(func(*reception))
}

func openTuner(ctx context.Context, config Config, receive func(func(*reception))) (*tuner, error) {
	in, err := tsio.Open(ctx, config.Tuner)
	if err != nil {
		return nil, err
	}
	t := &tuner{config: config, live: in.Live(), receive: receive}
	if t.live {
		go func() {
			defer in.Close()
			why := t.read(in, nil)
			t.liveEnded.Store(&why)
			t.receive(func(r *reception) { r.end(why) })
		}()
		return t, nil
	}
	defer in.Close()
	if config.Tuner == tsio.Stdio {
		return nil, errors.New("the set plays a recording anew each time that it comes on: give the file's name, and not standard input")
	}
	_, err = tsmux.NewReplay(in, tsmux.ReplayConfig{}).Read(nil)
	if errors.Is(err, tsmux.ErrNoClock) {
		return nil, fmt.Errorf("%s: %w: play it with 'oddci ts play --mux-rate RATE', and tune to that", config.Tuner, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", config.Tuner, err)
	}
	return t, nil
}

// start feeds a reception that has just begun, until ctx ends.
func (t *tuner) start(ctx context.Context, on *reception) {
	if t.live {
		if why := t.liveEnded.Load(); why != nil {
			on.end(*why)
		}
		return
	}
	go func() {
		why := t.play(ctx, on)
		t.receive(func(*reception) { on.end(why) })
	}()
}

func (t *tuner) play(ctx context.Context, on *reception) (whyEnded string) {
	in, err := tsio.Tune(ctx, t.config.Tuner, tsio.TuneConfig{Loop: t.config.Loop})
	if err != nil {
		return err.Error()
	}
	defer in.Close()
	return t.read(in, on)
}

// read feeds one reception or, without one, whichever is present.
func (t *tuner) read(in io.Reader, only *reception) (whyEnded string) {
	for reader := tsmux.NewReader(in); ; {
		p, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF) && t.live:
			return "The stream has ended"
		case errors.Is(err, io.EOF):
			return "The recording has ended. Reload to play it again, or use --loop."
		case err != nil:
			return err.Error()
		}
		t.receive(func(r *reception) {
			if only == nil || r == only {
				r.feed(p)
			}
		})
	}
}
