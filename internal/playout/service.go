package playout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Build writes so many cycles of a service as fast as it can, or in real time to the network.
func (j Job) Build(ctx context.Context, service carousel.ServiceConfig, cycles int) (Summary, error) {
	s, mux, err := j.startService(service, false)
	if err != nil {
		return Summary{}, StartError{err}
	}
	source := &wholeCycles{Mux: mux, ctx: ctx, sender: s.sender, cycles: cycles}
	if !service.Bare {
		source.opening = newOpening(s.sender)
	}
	err = send(ctx, j.Output, source, 0, tsio.IsNetwork(j.Output), j.Log)
	if err == nil && ctx.Err() != nil {
		err = fmt.Errorf("interrupted: %s is incomplete", j.Output)
	}
	return s.summary(mux.Rate(), mux.Now()), err
}

// Play sends a service in real time until ctx or the job's time ends.
func (j Job) Play(ctx context.Context, service carousel.ServiceConfig) (Summary, error) {
	s, mux, err := j.startService(service, true)
	if err != nil {
		return Summary{}, StartError{err}
	}
	j.Log.Info().Msgf("on air: %v", s.summary(mux.Rate(), 0))
	stop := s.goLive(ctx)
	err = send(ctx, j.Output, mux, j.For, true, j.Log)
	stop()
	return s.summary(mux.Rate(), mux.Now()), err
}

func (j Job) startService(service carousel.ServiceConfig, live bool) (*show, *tsmux.Mux, error) {
	if service.Bare {
		j.Carousel.Applications = nil
	}
	s, err := j.prepare(live)
	if err == nil {
		err = s.start()
	}
	if err != nil {
		return nil, nil, err
	}
	mux, err := carousel.NewService(s.sender, service)
	if shortage, ok := errors.AsType[*tsmux.RateError](err); ok {
		err = fmt.Errorf("the service does not fit: %w: raise --mux-rate to %d, or lower --bitrate", err, shortage.Needed)
	}
	return s, mux, err
}

// goLive follows the directory and the event pipe until stop is called.
func (s *show) goLive(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	if s.Watch {
		watching.Go(func() { s.watch(ctx) })
	}
	if s.events.piped {
		// Nothing interrupts a read of standard input, so nothing waits for it.
		go s.events.follow(ctx, s.sender)
	}
	return func() {
		cancel()
		watching.Wait()
	}
}

// wholeCycles ends a service when its cycles, its events and its tables are all out.
type wholeCycles struct {
	*tsmux.Mux
	ctx     context.Context
	sender  *carousel.Sender
	cycles  int
	opening *opening // nil once it is complete
}

func (w *wholeCycles) Read(b []byte) (n int, err error) {
	for ; n+tsmux.PacketSize <= len(b); n += tsmux.PacketSize {
		if w.opening == nil && w.sender.Cycles() >= w.cycles && w.sender.PendingEvents() == 0 {
			return n, io.EOF
		}
		p := (*tsmux.Packet)(b[n:])
		if w.Next(p); w.opening != nil && w.opening.completedBy(p) {
			w.opening = nil
		}
	}
	if w.ctx.Err() != nil {
		return n, io.EOF
	}
	return n, nil
}

// opening is what even the shortest service holds: every table, and enough PCRs to tell its rate.
type opening struct {
	demux   *tsmux.Demux
	missing map[uint8]bool
	pcrs    int
}

func newOpening(sender *carousel.Sender) *opening {
	o := &opening{missing: map[uint8]bool{
		tsmux.TablePAT: true, tsmux.TablePMT: true, tsmux.TableSDT: true, tsmux.TableNIT: true,
		tsmux.TableAIT: len(sender.AIT().Applications) > 0,
	}}
	maps.DeleteFunc(o.missing, func(_ uint8, sent bool) bool { return !sent })
	o.demux = tsmux.NewDemux(func(_ tsmux.PID, s tsmux.Section) { delete(o.missing, s.TableID()) })
	o.demux.Filter = func(tsmux.PID) bool { return len(o.missing) > 0 }
	return o
}

func (o *opening) completedBy(p *tsmux.Packet) bool {
	if _, ok := p.PCR(); ok {
		o.pcrs++
	}
	o.demux.Feed(p)
	return o.pcrs >= 2 && len(o.missing) == 0
}
