package tsmux

import (
	"fmt"
	"slices"
	"time"
)

const (
	// The survey takes a second. It goes on while something is missing, up to
	// the longest that an AIT may take, or for want of a clock so many packets.
	shortestSurvey   = time.Second
	patientSurvey    = 5 * time.Second
	longestSurvey    = 10 * time.Second
	maxSurveyPackets = 1 << 18
	maxSurveyBytes   = 64 << 20
	surveyStep       = 100 * time.Millisecond
)

// conclude ends the survey, unless more of the input may yet supply what is missing.
func (in *Inserter) conclude(last bool) error {
	s := in.survey
	patient := !last && s.elapsed() < patientSurvey
	if s.packets == 0 {
		return ErrNoPackets
	}
	if in.host == nil {
		pmt, err := s.program(in.config.Program)
		if err != nil && patient || !last && s.elapsed() < longestSurvey && in.awaitsAIT(pmt) {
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
		if patient {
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
	if !s.pace.known() {
		return ErrNoClock
	}
	if in.remux != nil && in.remux.input.size == trailedSize {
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
	in.host.Bitrate, in.host.NullRate = in.survey.pace.bitrate(1), in.survey.nullRate(in.host.Layer)
	if in.remux != nil && in.remux.input.clocked() {
		in.host.NullRate = in.config.MuxRate - in.remux.contentRate()
	}
}

func (in *Inserter) begin() {
	in.clock.setPace(in.survey.pace)
	in.insertion = in.planned
	in.insertion.begin(in.survey, in.clock.now)
}
