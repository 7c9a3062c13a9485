package playout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Insert adds the carousel to the multiplex at input. paced sends the result
// in real time, unless the input already arrives so.
func (j Job) Insert(ctx context.Context, input string, config tsmux.InsertConfig, paced bool) (Summary, error) {
	if err := checkDistinct(input, j.Output); err != nil {
		return Summary{}, StartError{err}
	}
	in, err := Open(ctx, input, j.For)
	if err != nil {
		return Summary{}, StartError{err}
	}
	defer in.Close()
	paced = paced || tsio.IsNetwork(j.Output)
	// A network or device input is not buffered for the survey, since that delay would stay.
	config.Live = config.MuxRate == 0 && (tsio.IsNetwork(input) || modeOf(input)&fs.ModeCharDevice != 0)
	s, err := j.prepare(paced || in.Live() || !modeOf(j.Output).IsRegular())
	if err != nil {
		return Summary{}, StartError{err}
	}
	defer s.close()
	run := &insertRun{session: s, ctx: ctx, input: input, config: config, stop: func() {}}
	config.Plan, config.Warn = run.plan, func(message string) { j.Log.Warn().Msg(message) }
	run.Inserter, err = tsmux.NewInserter(in, config)
	if err == nil {
		var source tsio.Source = run
		if in.Live() {
			source = fastClock{source}
		}
		err = send(ctx, j.Output, source, j.For, paced && !config.Live, j.Log)
	} else {
		err = run.explain(err)
	}
	run.stop()
	if err != nil {
		return Summary{}, err
	}
	if ctx.Err() != nil && !paced && !in.Live() {
		return Summary{}, fmt.Errorf("interrupted: %s is incomplete", j.Output)
	}
	return run.summary(), nil
}

type insertRun struct {
	*tsmux.Inserter
	session *session
	ctx     context.Context
	input   string
	config  tsmux.InsertConfig
	host    *tsmux.Host
	stop    func()
	onAir   bool
}

func (r *insertRun) Read(b []byte) (int, error) {
	n, err := r.Inserter.Read(b)
	if !r.onAir && r.Inserting() {
		r.onAir = true
		r.session.Log.Info().Msgf("on air in program %d, on PID %v: the input has %d bit/s of null packets",
			r.host.PMT.Program, r.session.Carousel.PID, r.host.NullRate)
	}
	if err != nil && !errors.Is(err, io.EOF) && !r.onAir {
		err = r.explain(err)
	}
	return n, err
}

func (r *insertRun) plan(host *tsmux.Host) (tsmux.Addition, error) {
	s := r.session
	r.host = host
	if r.config.Program == 0 && len(host.Programs) > 1 {
		s.Log.Warn().Msgf("the input has programs %v, and the carousel goes into %d: choose with --program", host.Programs, host.PMT.Program)
	}
	s.Carousel.PlaceIn(host)
	if err := s.start(); err != nil {
		return tsmux.Addition{}, err
	}
	if host.Layer != 0 {
		s.Log.Info().Msgf("ISDB-Tb broadcast stream: using the null packets of layer %v", host.Layer)
	}
	r.stop = s.startFollowing(r.ctx)
	return s.sender.Addition(), nil
}

// explain adds the next step to a refusal to start.
func (r *insertRun) explain(err error) error {
	hint := ""
	if shortage, ok := errors.AsType[*tsmux.RateError](err); ok {
		hint = ": lower --bitrate"
		if r.host.Layer == 0 {
			// Add 10%, since the survey saw only the first seconds.
			enough := (r.host.Bitrate - r.host.NullRate + shortage.Needed) * 11 / 10
			hint += fmt.Sprintf(", or remultiplex with --mux-rate %dk", enough/1000+1)
		} else {
			hint += fmt.Sprintf(", or choose another --layer than %v", r.host.Layer)
		}
	} else if errors.Is(err, tsmux.ErrExistingAIT) {
		hint = ": keep its applications with --ait merge, or drop them with --ait replace"
	} else if errors.Is(err, tsmux.ErrNoClock) {
		hint = ": state it with --mux-rate"
	}
	return StartError{fmt.Errorf("inserting into %s: %w%s", r.input, err, hint)}
}

func (r *insertRun) summary() Summary {
	summary := r.session.summary(r.host.Bitrate, r.Now())
	summary.Program = r.host.PMT.Program
	if summary.Cycles == 0 {
		r.session.Log.Warn().Msgf("the stream ended after %.2f s, before one whole cycle of %.2f s", summary.Seconds, summary.CycleSeconds)
	}
	if pending := r.session.sender.PendingEvents(); pending > 0 {
		r.session.Log.Warn().Msgf("the stream ended before %d of the events had gone out in full", pending)
	}
	return summary
}
