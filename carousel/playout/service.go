package playout

import (
	"context"
	"errors"
	"fmt"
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
	defer s.close()
	source := &cycleLimit{Mux: mux, ctx: ctx, sender: s.sender, cycles: cycles}
	if !service.Bare {
		source.required = newRequiredContent(s.sender)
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
	defer s.close()
	j.Log.Info().Msgf("on air: %v", s.summary(mux.Rate(), 0))
	stop := s.startFollowing(ctx)
	err = send(ctx, j.Output, mux, j.For, true, j.Log)
	stop()
	return s.summary(mux.Rate(), mux.Now()), err
}

func (j Job) startService(service carousel.ServiceConfig, live bool) (*session, *tsmux.Mux, error) {
	if service.Bare {
		j.Carousel.Applications = nil
	}
	j.Carousel.FillPIDs(service.PMTPID, service.PCRPID)
	s, err := j.prepare(live)
	if err != nil {
		return nil, nil, err
	}
	var mux *tsmux.Mux
	err = s.start()
	if err == nil {
		mux, err = carousel.NewService(s.sender, service)
	}
	if shortage, ok := errors.AsType[*tsmux.RateError](err); ok {
		err = fmt.Errorf("the service does not fit: %w: raise --mux-rate to %d, or lower --bitrate", err, shortage.Needed)
	}
	if err != nil {
		s.close()
	}
	return s, mux, err
}

// startFollowing follows the directory and the event pipe until stop is called.
func (s *session) startFollowing(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	if s.Watch {
		watching.Go(func() { s.watch(ctx) })
	}
	if s.events.piped {
		// Nothing interrupts a read of standard input, so stop does not wait for this.
		go s.events.follow(ctx, s.sender)
	}
	return func() {
		cancel()
		watching.Wait()
	}
}
