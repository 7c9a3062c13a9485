package tsmux

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// The survey takes a second. It goes on for up to 5 s while the PMT or null packets are
	// missing, and for up to 10 s while an AIT is. Without a clock, packets and bytes bound it.
	minSurvey        = time.Second
	extendedSurvey   = 5 * time.Second
	maxSurvey        = 10 * time.Second
	maxSurveyPackets = 1 << 18
	maxSurveyBytes   = 64 << 20
	surveyStep       = 100 * time.Millisecond
	retryInterval    = time.Second
)

// ErrSurveying means that too little of the input has been seen so far.
var ErrSurveying = errors.New("the input is still being surveyed")

// check tries to start, and ends the survey unless more input may still supply what is missing.
// last says that there will be no more.
func (in *Inserter) check(last bool) error {
	if in.surveying && in.survey.packets == 0 {
		return ErrNoPackets
	}
	in.inputEnded = last
	in.mutex.Unlock()
	err := in.config.Start(in)
	in.mutex.Lock()
	in.started, in.nextCheck = err == nil, in.elapsed()+surveyStep
	_, short := errors.AsType[*RateError](err)
	mayImprove := errors.Is(err, ErrSurveying) || (short || errors.Is(err, ErrNoProgram)) && in.elapsed() < extendedSurvey
	switch {
	case in.surveying && mayImprove && !last:
		return nil
	case err != nil && !in.config.KeepPassing:
		return err
	case in.surveying:
		in.endSurvey()
	}
	in.nextCheck = in.elapsed() + retryInterval
	return nil
}

func (in *Inserter) endSurvey() {
	if in.survey.rate.known() {
		in.clock.setRate(in.survey.rate)
	}
	in.insertion.budget.begin(in.nullRate(in.insertion.layer), in.clock.now, in.elapsed())
	in.surveying, in.insertion.now = false, in.clock.now
	clear(in.insertion.roles[:])
	in.insertion.follow()
}

func (in *Inserter) elapsed() time.Duration {
	if in.surveying {
		return in.survey.rate.timeOf(in.survey.packets).Duration()
	}
	return in.clock.now
}

// planOneProgram returns the start that [InsertConfig.Plan] stands for.
func planOneProgram(config InsertConfig) func(*Inserter) error {
	var planned *Addition
	return func(in *Inserter) error {
		if planned == nil {
			host, err := in.Host(config.Program, config.AIT)
			if err != nil {
				return err
			}
			addition, err := config.Plan(host)
			if err != nil {
				return err
			}
			addition.Program, planned = host.PMT.Program, &addition
		}
		return in.Set(config.AIT, *planned)
	}
}

// Host returns what is now known of a program of the input, or for 0 of the first.
// It may be called from any goroutine.
func (in *Inserter) Host(program uint16, policy AITPolicy) (*Host, error) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return in.host(program, policy)
}

func (in *Inserter) host(program uint16, policy AITPolicy) (*Host, error) {
	s := in.survey
	program, err := s.program(program)
	if err != nil {
		return nil, err
	}
	host := s.host(program, policy)
	awaitsAIT := policy != AITRefuse && slices.ContainsFunc(host.PMT.Components, func(c Component) bool { return signalsAIT(c) && s.aits[c.PID] == nil })
	switch {
	case !in.rate().known():
		return nil, ErrNoClock
	case awaitsAIT && !in.inputEnded && in.elapsed() < maxSurvey && in.insertion.program(program) == nil:
		return nil, ErrSurveying
	case in.remux != nil && in.remux.input.size == sizeWithTrailer && s.used[pidISDBInformation]:
		return nil, errRemuxLayers
	}
	for _, pid := range in.insertion.moved {
		host.used[pid] = true
	}
	host.Layer, err = s.layer(in.config.Layer, program, in.reader.size)
	host.Bitrate, host.NullRate = in.rate().bitrate(1), in.nullRate(host.Layer)
	return host, err
}

// Set replaces all that is inserted, between two packets, and may be called from any goroutine.
// A stream that keeps its PID goes on undisturbed, and only tables that change get a new version.
// Programs may share a source by naming the same PID. After an error nothing has changed;
// too few null packets give a [*RateError].
func (in *Inserter) Set(policy AITPolicy, additions ...Addition) error {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	layer := in.insertion.layer
	additions = slices.Clone(additions)
	for i, addition := range additions {
		host, err := in.host(addition.Program, policy)
		if err != nil {
			return err
		}
		if i > 0 && host.Layer != layer {
			return fmt.Errorf("the programs are in layers %v and %v: choose one layer for all that is inserted", layer, host.Layer)
		}
		additions[i].Program, layer = host.PMT.Program, host.Layer
	}
	c, err := in.insertion.prepare(policy, additions)
	if err != nil {
		return err
	}
	if available := in.nullRate(layer); c.needed > available && c.needed > in.insertion.budget.needed {
		return fmt.Errorf("too few null packets: %w", &RateError{Needed: c.needed, Available: max(0, available)})
	}
	if in.remux != nil && in.remux.input.size == sizeWithTrailer && len(in.insertion.programs) == 0 {
		in.warn("remultiplexing moves packets, so their 16-byte trailers are dropped")
	}
	in.insertion.layer = layer
	in.insertion.apply(c)
	return nil
}

func (in *Inserter) rate() packetRate {
	switch {
	case in.remux != nil:
		return packetRateOf(in.config.MuxRate)
	case in.surveying:
		return in.survey.rate
	}
	return in.clock.average
}

func (in *Inserter) nullRate(layer Layer) int64 {
	if in.surveying && in.remux != nil && in.remux.input.clocked() {
		return in.config.MuxRate - in.remux.contentRate()
	}
	return in.rate().bitrate(in.survey.nullShare(layer))
}
