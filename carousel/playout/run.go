package playout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Run sends the stream until ctx, the input, the time or the cycles end. It may be called once.
func (e *Engine) Run(ctx context.Context) error {
	plan := e.view.Load().plan
	var in *tsio.Input
	if plan.From != "" {
		var err error
		if in, err = Open(ctx, plan.From, e.options.For); err != nil {
			return unlessTransient(plan.at(plan.Lines["from"], err))
		}
		defer in.Close()
	}
	live := in != nil && in.Live()
	// A pipe into a file is no broadcast, so there a refusal is more useful than a copy of the input.
	e.liveInput.Store(live && (isUnbuffered(plan.From) || e.options.Paced || !writesFiles(plan.To)))
	if err := e.startBackground(live || e.options.Paced); err != nil {
		return StartError{err}
	}
	source, paced, err := e.openSource(ctx, in, plan)
	if err == nil {
		err = e.send(ctx, plan.To, source, paced)
	} else {
		err = StartError{err}
	}
	switch {
	case ctx.Err() != nil && e.options.Cycles == 0 && (live || e.options.Paced):
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("interrupted: %s is incomplete", tsio.Redact(plan.To[0]))
	case err != nil:
		return err
	}
	return e.verdict(plan, live)
}

// unlessTransient makes a start error of all but what the network may mend, as it does after a boot.
func unlessTransient(err error) error {
	_, unresolved := errors.AsType[*net.DNSError](err)
	if _, refused := errors.AsType[*net.OpError](err); unresolved || refused {
		return err
	}
	return StartError{err}
}

// isUnbuffered reports whether an input arrives at its own pace, so that holding it back would delay it for good.
func isUnbuffered(address string) bool {
	return tsio.IsNetwork(address) || address != "" && modeOf(address)&fs.ModeCharDevice != 0
}

func (e *Engine) startBackground(supervised bool) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	if err := e.openFeeds(e.wanted); err != nil {
		return err
	}
	e.publish(nil)
	e.watchDirectories()
	if supervised {
		e.background.Go(e.supervise)
	}
	if e.events.piped {
		// Nothing interrupts a read of standard input, so Close does not wait for this.
		go e.events.follow(e.ctx, e.fireLine)
	}
	return nil
}

func (e *Engine) openSource(ctx context.Context, in *tsio.Input, plan *Plan) (_ tsio.Source, paced bool, err error) {
	if in == nil {
		if err := e.start(); err != nil || e.options.Cycles == 0 {
			return e.multiplex, e.options.Paced, err
		}
		return newCycleLimit(ctx, e.multiplex.Mux, e.view.Load().layout, e.options.Cycles), e.options.Paced, nil
	}
	var input io.Reader = in
	if in.Live() {
		input = &watchedInput{in, &e.meter}
	} else if e.options.Loop {
		input = tsmux.NewReplay(in, tsmux.ReplayConfig{Loop: true})
	}
	passesAtOnce := plan.MuxRate == 0 && isUnbuffered(plan.From)
	inserter, err := e.insertInto(input, plan, passesAtOnce)
	if err != nil {
		return nil, false, fmt.Errorf("inserting into %s: %w%s", tsio.Redact(plan.From), err, e.suggestRate(plan, err))
	}
	if in.Live() {
		return fastClock{inserter}, e.options.Paced && !passesAtOnce, nil
	}
	return inserter, e.options.Paced, nil
}

func (e *Engine) insertInto(input io.Reader, plan *Plan, passesAtOnce bool) (*tsmux.Inserter, error) {
	return tsmux.NewInserter(input, tsmux.InsertConfig{
		Layer: plan.Layer, MuxRate: plan.MuxRate, Live: passesAtOnce, KeepPassing: e.liveInput.Load(), Versions: e.state.tables,
		Warn: func(message string) { e.log.Warn().Msg(message) },
		Start: func(inserter *tsmux.Inserter) error {
			e.inserter.Store(inserter)
			if !passesAtOnce {
				return e.start()
			}
			// The supervisor builds the carousels, while the input goes on passing.
			e.surveyed.Store(true)
			e.wakeSupervisor()
			return nil
		},
	})
}

// start is an attempt to put the first plan on air.
func (e *Engine) start() error {
	e.changing.Lock()
	defer e.changing.Unlock()
	return e.airWanted()
}

// suggestRate says how to make room for what an input's null packets cannot take.
func (e *Engine) suggestRate(plan *Plan, err error) string {
	shortage, short := errors.AsType[*tsmux.RateError](err)
	if !short {
		return ""
	}
	host, err := e.inserter.Load().Host(plan.programs()[0].number, tsmux.AITRefuse)
	if err != nil {
		return ""
	}
	if host.Layer != 0 {
		return fmt.Sprintf(", or choose another %s than %v", plan.setting("layer"), host.Layer)
	}
	if rate, known := sufficientRate(plan.From, shortage.Needed); known {
		return fmt.Sprintf(", or remultiplex with %s %dk", plan.setting("mux-rate"), rate/1000+1)
	}
	return fmt.Sprintf(", or remultiplex with a %s that is %d bit/s above the input's peak", plan.setting("mux-rate"), shortage.Needed)
}

// sufficientRate reads a whole file, since its first seconds say nothing of its peak.
func sufficientRate(path string, needed int64) (rate int64, known bool) {
	const forPCRs = 100_000 // that remultiplexing adds
	if !modeOf(path).IsRegular() {
		return 0, false
	}
	in, err := tsio.Open(context.Background(), path)
	if err != nil {
		return 0, false
	}
	defer in.Close()
	peak, err := tsmux.PeakRate(in)
	return peak + needed + forPCRs, err == nil
}

func (e *Engine) send(ctx context.Context, addresses []string, source tsio.Source, paced bool) error {
	source = &meteredSource{source, &e.meter}
	if e.options.Hurry != nil {
		source = &hurriedClock{Source: source, hurry: e.options.Hurry}
	}
	if e.options.Output != nil {
		return transmit(ctx, e.options.Output, source, e.options.For, paced, true)
	}
	if len(addresses) > 1 && (paced || e.liveInput.Load()) {
		// These open in the background, where a fault only raises an alarm.
		for _, address := range addresses {
			if err := CheckOutput(address); err != nil {
				return unlessTransient(err)
			}
		}
		outputs := OpenOutputs(addresses, e.log)
		defer outputs.Close()
		e.outputs.Store(&outputs)
		return transmit(ctx, outputs, source, e.options.For, paced, true)
	}
	return send(ctx, addresses, source, e.options.For, paced, e.log)
}

// verdict reports what was wrong with a stream that has ended by itself.
func (e *Engine) verdict(plan *Plan, live bool) error {
	if !e.isOnAir() {
		return fmt.Errorf("the input passed, and nothing was inserted: %s", e.alarms.message(alarmInsertion))
	}
	inserter := e.inserter.Load()
	if inserter == nil {
		return nil
	}
	for _, c := range e.Status().Carousels {
		if c.Cycles == 0 {
			e.log.Warn().Msgf("the stream ended after %.2f s, before one whole cycle of %.2f s", c.Seconds, c.CycleSeconds)
		}
		if c.PendingEvents > 0 {
			e.log.Warn().Msgf("the stream ended before %d of the events had gone out in full", c.PendingEvents)
		}
	}
	status := inserter.Status()
	if status.Late == 0 || live {
		return nil
	}
	advice := "raise " + plan.setting("mux-rate")
	if rate, known := sufficientRate(plan.From, status.Needed); known {
		advice += fmt.Sprintf(" to %dk", rate/1000+1)
	}
	return fmt.Errorf("%d pictures and audio frames arrive after they are due, since the input exceeds the multiplex rate: %s", status.Late, advice)
}

// Check does all that [Engine.Run] does before the first packet, in its place. It opens neither
// outputs nor feeds, and of inputs only a file. It reports whether the plan was fitted to its multiplex.
func (e *Engine) Check(ctx context.Context) (fitted bool, err error) {
	e.log = e.log.Level(zerolog.WarnLevel) // nothing goes on air
	plan := e.view.Load().plan
	if plan.From != "" && !modeOf(plan.From).IsRegular() {
		e.changing.Lock()
		defer e.changing.Unlock()
		return false, e.rehearse(e.wanted, true)
	}
	var in *tsio.Input
	if plan.From != "" {
		if in, err = tsio.Open(ctx, plan.From); err != nil {
			return false, plan.at(plan.Lines["from"], err)
		}
		defer in.Close()
	}
	_, _, err = e.openSource(ctx, in, plan)
	return true, err
}

// meter follows the stream for other goroutines.
type meter struct {
	bytes, elapsed atomic.Int64
	packetSize     atomic.Int64
	// waitingSince is when a read of a live input began that has not returned.
	waitingSince atomic.Pointer[time.Time]
}

type meteredSource struct {
	tsio.Source
	meter *meter
}

func (s *meteredSource) Read(b []byte) (int, error) {
	n, err := s.Source.Read(b)
	s.meter.bytes.Add(int64(n))
	s.meter.elapsed.Store(int64(s.Now()))
	s.meter.packetSize.Store(int64(s.PacketSize()))
	return n, err
}

type watchedInput struct {
	io.Reader
	meter *meter
}

func (w *watchedInput) Read(b []byte) (int, error) {
	w.meter.waitingSince.Store(new(time.Now()))
	defer w.meter.waitingSince.Store(nil)
	return w.Reader.Read(b)
}
