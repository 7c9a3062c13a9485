package tsmux

import (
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
)

// endSurvey ends the survey, unless more input may still supply what is missing.
// last says that there will be no more.
func (in *Inserter) endSurvey(last bool) error {
	s := in.survey
	mayWait := !last && s.elapsed() < extendedSurvey
	if s.packets == 0 {
		return ErrNoPackets
	}
	if in.host == nil {
		pmt, err := s.program(in.config.Program)
		if err != nil && mayWait || !last && s.elapsed() < maxSurvey && in.awaitsAIT(pmt) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := in.plan(pmt); err != nil {
			return err
		}
	}
	in.measure()
	if needed := in.planned.needed; needed > in.host.NullRate {
		if mayWait {
			return nil
		}
		return fmt.Errorf("too few null packets: %w", &RateError{Needed: needed, Available: max(0, in.host.NullRate)})
	}
	in.begin()
	return nil
}

// awaitsAIT reports whether the program lists an AIT that is to be merged and has not come yet.
func (in *Inserter) awaitsAIT(pmt PMT) bool {
	return in.config.AIT != AITRefuse && slices.ContainsFunc(pmt.Components, func(c Component) bool {
		return signalsAIT(c) && in.survey.aits[c.PID] == nil
	})
}

func (in *Inserter) plan(pmt PMT) error {
	s := in.survey
	if !s.rate.known() {
		return ErrNoClock
	}
	if in.remux != nil && in.remux.input.size == sizeWithTrailer {
		if s.used[pidISDBInformation] {
			return errRemuxLayers
		}
		in.warn("remultiplexing moves packets, so their 16-byte trailers are dropped")
	}
	layer, err := s.layer(in.config.Layer, pmt.Program, in.reader.size)
	if err != nil {
		return err
	}
	in.host = &Host{
		PMT: pmt, Programs: s.order, Layer: layer,
		policy: in.config.AIT, aits: s.aits, used: &s.used, shared: s.sharedPIDs(pmt.Program),
	}
	in.measure()
	addition, err := in.config.Plan(in.host)
	if err == nil {
		in.planned, err = newInsertion(s, in.host, addition, in.warn)
	}
	return err
}

func (in *Inserter) measure() {
	in.host.Bitrate, in.host.NullRate = in.survey.rate.bitrate(1), in.survey.nullRate(in.host.Layer)
	if in.remux != nil && in.remux.input.clocked() {
		in.host.NullRate = in.config.MuxRate - in.remux.contentRate()
	}
}

func (in *Inserter) begin() {
	in.clock.setRate(in.survey.rate)
	in.insertion = in.planned
	in.insertion.begin(in.survey, in.clock.now)
}
