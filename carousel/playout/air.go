package playout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

// air fits a plan to the multiplex, builds what is new, and switches to it. After an error nothing on air has changed.
func (e *Engine) air(c *content) error {
	l := &layout{plan: c.plan}
	if previous := e.view.Load().layout; previous != nil {
		l.previous = previous.numbers
	}
	inserter := e.inserter.Load()
	var missing, err error
	if inserter != nil {
		e.inputChanges = inserter.Status().InputChanges
		missing, err = e.useHosts(l, inserter)
	} else {
		err = l.useServices()
	}
	if err == nil {
		err = l.place(c)
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(l.parts, l.rebuilds) {
		e.firing.Lock()
		defer e.firing.Unlock()
	}
	additions, err := e.build(l, e.state)
	if err == nil {
		err = e.switchTo(l, additions)
	}
	if err != nil {
		return err
	}
	e.commit(l)
	e.alarms.set(alarmProgram, missing)
	return nil
}

// rehearse finds the faults of a plan that do not depend on the input.
// Only with its files does that take long.
func (e *Engine) rehearse(c *content, withFiles bool) error {
	plan := *c.plan
	if plan.From != "" {
		plan.MuxRate, plan.Services = 0, nil
	}
	trial := &content{plan: &plan}
	for _, s := range c.sources {
		trial.sources = append(trial.sources, &source{Carousel: s.Carousel})
		if withFiles {
			trial.sources[len(trial.sources)-1].files = s.files
		}
	}
	l, state := &layout{plan: &plan}, newMemoryState()
	if err := l.useServices(); err != nil {
		return err
	}
	if err := l.place(trial); err != nil {
		return err
	}
	additions, err := e.build(l, state)
	if err == nil {
		_, err = carousel.NewMultiplex(state.tables, l.ownServices(additions)...)
	}
	return e.explain(l, err)
}

// useHosts looks up the input's programs. A live input may lack some for a time, unless they are new to the plan.
func (e *Engine) useHosts(l *layout, inserter *tsmux.Inserter) (missing, err error) {
	l.hosts = map[uint16]*tsmux.Host{}
	for _, use := range l.plan.programs() {
		host, err := inserter.Host(use.number, l.plan.AIT)
		known := slices.ContainsFunc(e.wanted.plan.programs(), func(u programUse) bool { return u.number == use.number })
		if errors.Is(err, tsmux.ErrNoProgram) && known && e.liveInput.Load() {
			missing = cmp.Or(missing, err)
			continue
		} else if err != nil {
			return nil, l.plan.at(use.line, e.explain(l, err))
		}
		if use.number == 0 {
			l.first = host.PMT.Program
		}
		if l.hosts[host.PMT.Program] == nil {
			l.hosts[host.PMT.Program], l.programs = host, append(l.programs, host.PMT.Program)
		}
	}
	if len(l.hosts) == 0 && missing != nil {
		return nil, missing
	}
	return missing, nil
}

// rebuilds reports whether a carousel on air needs another sender.
func (l *layout) rebuilds(p *part) bool {
	s := p.source
	return s != nil && s.sender != nil && !sameConfig(s.senderConfig, l.placed(p))
}

func (e *Engine) build(l *layout, state *stateStore) ([]tsmux.Addition, error) {
	for _, p := range l.parts {
		switch {
		case p.source == nil:
			l.movePIDs(p)
		case p.source.Sender == nil:
			if err := e.buildCarousel(p, l.placed(p), state); err != nil {
				return nil, l.plan.at(p.line, err)
			}
			p.signalled = signalledBy(p.sender)
			p.aits = nil
		case p.source.silent:
			for i, stream := range p.streams {
				p.streams[i] = tsmux.Stream{PID: stream.PID, Rate: stream.Rate, Source: new(sectionQueue)}
			}
		}
	}
	if err := l.fillAITs(); err != nil {
		return nil, err
	}
	return l.additions()
}

func (e *Engine) buildCarousel(p *part, config carousel.Config, state *stateStore) (err error) {
	s := p.source
	switch {
	case s.sender != nil && sameConfig(s.senderConfig, config):
		p.sender = s.sender
		if s.stale {
			p.update, err = s.sender.Prepare(s.files)
		}
		return err
	case s.draft != nil && sameConfig(s.draftConfig, config) && !e.isOnAir():
		p.sender = s.draft
		return nil
	}
	s.draft, s.draftConfig = nil, config
	p.sender, err = state.newSender(config, s.files, func(sender *carousel.Sender) error {
		if e.isOnAir() || state != e.state {
			return nil
		}
		return e.events.queue(sender)
	})
	s.draft = p.sender
	return err
}

func (e *Engine) switchTo(l *layout, additions []tsmux.Addition) (err error) {
	switch inserter := e.inserter.Load(); {
	case inserter != nil:
		return e.explain(l, inserter.Set(l.plan.AIT, additions...))
	case e.multiplex == nil:
		e.multiplex, err = carousel.NewMultiplex(e.state.tables, l.ownServices(additions)...)
	default:
		before := e.multiplex.Rate()
		err = e.multiplex.Set(l.ownServices(additions)...)
		if e.multiplex.Rate() != before {
			e.log.Warn().Msgf("the multiplex now runs at %d bit/s, and no longer at %d", e.multiplex.Rate(), before)
		}
	}
	if err == nil {
		l.muxRate = e.multiplex.Rate()
	}
	return e.explain(l, err)
}

// commit notes what is now on air, and lets the carousels' changed files follow.
func (e *Engine) commit(l *layout) {
	for _, p := range l.parts {
		s := p.source
		if s == nil || s.Sender != nil {
			continue
		}
		var known []string
		if s.sender != nil {
			known = s.sender.Report().Warnings
		}
		if s.sender != p.sender && len(l.hosts) > 0 {
			e.askForLinkage(p)
		}
		s.sender, s.senderConfig, s.draft, s.stale = p.sender, l.placed(p), nil, false
		if p.update != nil {
			_, err := p.update.Air()
			s.stale = err != nil
			e.alarms.set(alarmCarousel(s.Name), keptOnAir(err))
			p.update = nil
		}
		e.logNewWarnings(known, p.sender.Report())
	}
	e.publish(l)
	if !e.isOnAir() {
		close(e.onAir)
		e.logOnAir(l)
	}
	e.alarms.set(alarmState, e.state.saveTables())
	e.logStarts()
}

// askForLinkage says what the input's NIT, which is left alone, needs for a software update.
func (e *Engine) askForLinkage(p *part) {
	const idsAndType = 7
	for _, linkage := range carousel.SSULinkage(0, 0, 0, p.components) {
		e.log.Warn().Msgf("receivers find the update through the NIT: add a linkage descriptor of type 0x09 to programs %v there, with the private data %X",
			p.programs, linkage.Data[idsAndType:])
	}
}

func (e *Engine) logNewWarnings(known []string, report carousel.Report) {
	for _, warning := range report.Warnings {
		if !slices.Contains(known, warning) {
			e.log.Warn().Msg(warning)
		}
	}
}

func (e *Engine) logOnAir(l *layout) {
	if host := l.hosts[l.first]; host != nil && len(host.Programs) > 1 {
		e.log.Warn().Msgf("the input has programs %v, and %d is taken as the first: choose with %s", host.Programs, l.first, l.plan.programSetting())
	}
	for _, program := range l.programs {
		if host := l.hosts[program]; host != nil && host.Layer != 0 {
			e.log.Info().Msgf("ISDB-Tb broadcast stream: using the null packets of layer %v", host.Layer)
		}
		if host := l.hosts[program]; host != nil {
			e.log.Info().Msgf("on air in program %d: the input has %d bit/s of null packets", program, host.NullRate)
		}
	}
	if len(l.hosts) == 0 && e.options.Cycles == 0 && e.options.Paced && e.options.Output == nil {
		e.log.Info().Msgf("on air as programs %v, at %d bit/s", l.programs, l.muxRate)
	}
}

func (p *Plan) programSetting() string {
	if p.File == "" {
		return "--program"
	}
	return "programs:"
}

// explain adds the line and the next step to a refusal of the multiplex.
func (e *Engine) explain(l *layout, err error) error {
	plan := l.plan
	shortage, short := errors.AsType[*tsmux.RateError](err)
	switch {
	case short && len(l.services) > 0:
		return plan.errorf(plan.Lines["mux-rate"], "the services do not fit: %w: raise %s to %d, or lower %s",
			err, plan.setting("mux-rate"), shortage.Needed, plan.setting("bitrate"))
	case short:
		line := 0
		if len(plan.Carousels) > 0 {
			line = slices.MaxFunc(plan.Carousels, func(a, b Carousel) int { return cmp.Compare(a.Config.Bitrate, b.Config.Bitrate) }).Line
		}
		return plan.errorf(line, "%w: lower %s", err, plan.setting("bitrate"))
	case errors.Is(err, tsmux.ErrExistingAIT):
		err = fmt.Errorf("%w: keep its applications with %[2]s merge, or drop them with %[2]s replace", err, plan.setting("ait"))
		return plan.at(plan.Lines["ait"], err)
	case errors.Is(err, tsmux.ErrNoClock):
		return plan.errorf(plan.Lines["from"], "%w: state it with %s", err, plan.setting("mux-rate"))
	case errors.Is(err, tsmux.ErrNoProgram):
		return err
	}
	return plan.at(0, err)
}
