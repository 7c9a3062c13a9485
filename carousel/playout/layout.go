package playout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

// layout is a plan fitted to its multiplex. It does not change once it is on air.
type layout struct {
	placer
	plan *Plan
	// programs are those that are added to, and first is the one that the plan calls 0.
	programs []uint16
	first    uint16
	services []carousel.ServiceConfig // of a multiplex of its own
	parts    []*part
	aits     []*programAIT
	muxRate  int64 // of a multiplex of its own
}

// part is a carousel or a feed, as streams and their entries in the PMT.
type part struct {
	name     string
	line     int
	programs []uint16
	source   *source          // nil for a feed
	sender   *carousel.Sender // nil for a feed
	update   *carousel.Update // to air with the layout
	signalled
}

// signalled is what a carousel or a feed asks of a program, with its AITs apart.
type signalled struct {
	components []tsmux.Component
	streams    []tsmux.Stream
	aits       []tsmux.AIT
	revision   uint8
}

// programAIT is a program's applications of one type.
type programAIT struct {
	program uint16
	pid     tsmux.PID
	fixed   tsmux.PID
	line    int
	tsmux.AIT
}

// resolve returns those of a plan's programs that the multiplex has.
func (l *layout) resolve(programs []uint16) (resolved []uint16) {
	for _, number := range programs {
		number = cmp.Or(number, l.first)
		if slices.Contains(l.programs, number) && !slices.Contains(resolved, number) {
			resolved = append(resolved, number)
		}
	}
	return resolved
}

// firstPID returns where the search for a stream's PID begins, given its default in a multiplex of its own.
func (l *layout) firstPID(own tsmux.PID) tsmux.PID {
	if len(l.hosts) == 0 {
		return own
	}
	order := []tsmux.PID{carousel.DefaultCarouselPID, carousel.DefaultAITPID, carousel.DefaultEventPID, carousel.DefaultParityPID}
	return carousel.InsertedPID + tsmux.PID(max(0, slices.Index(order, own)))
}

// useServices makes the programs of a multiplex of its own.
func (l *layout) useServices() error {
	l.services = slices.Clone(l.plan.Services)
	unnamed := len(l.services) == 0 || len(l.services) == 1 && l.services[0].ServiceID == 0
	uses := slices.SortedFunc(slices.Values(l.plan.programs()), func(a, b programUse) int { return cmp.Compare(a.number, b.number) })
	if unnamed {
		model := append(l.services, carousel.ServiceConfig{})[0]
		l.services = nil
		for _, use := range uses {
			model.ServiceID = use.number
			if use.number != 0 {
				l.services = append(l.services, model)
			}
		}
		model.ServiceID = 1
		if len(l.services) == 0 {
			l.services = append(l.services, model)
		}
	}
	for _, s := range l.services {
		l.programs = append(l.programs, s.ServiceID)
		l.askPID(programName(s.ServiceID), "PMT", s.PMTPID, carousel.DefaultPMTPID, l.plan.Lines["services"])
	}
	l.first = l.programs[0]
	for _, use := range uses {
		if use.number != 0 && !slices.Contains(l.programs, use.number) {
			return l.plan.errorf(use.line, "no service has the id %d: the services are %v", use.number, l.programs)
		}
	}
	return nil
}

func programName(number uint16) string { return fmt.Sprint("program ", number) }

// place gives every stream its PID, tag and id.
func (l *layout) place(c *content) error {
	for _, s := range c.sources {
		p := &part{name: s.Name, line: s.Line, programs: l.resolve(s.Programs), source: s, sender: s.Sender}
		l.parts = append(l.parts, p)
		if s.Sender == nil {
			l.askForCarousel(p)
			continue
		}
		p.signalled = signalledBy(s.Sender)
		l.askForForeign(p)
	}
	for i, f := range c.feeds {
		if spec := l.plan.Feeds[i]; f.accepted != nil {
			p := &part{name: spec.Name, line: spec.Line, programs: l.resolve(spec.Programs), signalled: *f.accepted}
			l.parts = append(l.parts, p)
			l.askForForeign(p)
		}
	}
	l.askForAITs()
	if len(l.services) > 0 {
		l.askPID("the multiplex", "PCR", l.services[0].PCRPID, carousel.DefaultPCRPID, 0)
	}
	return l.placer.resolve(l.plan)
}

func (p *part) owner() string { return fmt.Sprintf("carousel %q", p.name) }

func (l *layout) askForCarousel(p *part) {
	config := p.source.Config
	l.askPID(p.owner(), "data", config.PID, l.firstPID(carousel.DefaultCarouselPID), p.line)
	if config.Parity > 0 {
		l.askPID(p.owner(), "parity", config.ParityPID, l.firstPID(carousel.DefaultParityPID), p.line)
	}
	var layer tsmux.Layer
	if len(p.programs) > 0 && l.hosts[p.programs[0]] != nil {
		layer = l.hosts[p.programs[0]].Layer
	}
	firstTag, firstID := uint32(config.Profile.FirstTag(layer)), uint32(1)
	if len(l.plan.Feeds) > 0 {
		// A feed cannot give way, and is likely to have the first two tags and the first id.
		firstTag, firstID = firstTag+2, firstID+1
	}
	l.requests = append(l.requests,
		request{slot: slot{slotTag, p.owner(), "data"}, programs: p.programs, fixed: uint32(config.ComponentTag), first: firstTag, line: p.line},
		// Versions are kept by carousel id, so it is unique in the whole plan.
		request{slot: slot{slotCarouselID, p.owner(), ""}, programs: append([]uint16{0}, p.programs...), fixed: config.CarouselID, first: firstID, line: p.line})
	if config.Events {
		l.askPID(p.owner(), "events", config.EventPID, l.firstPID(carousel.DefaultEventPID), p.line)
		l.requests = append(l.requests, request{
			slot: slot{slotTag, p.owner(), "events"}, programs: p.programs,
			fixed: uint32(config.EventTag), first: cmp.Or(uint32(config.ComponentTag), firstTag) + 1, line: p.line,
		})
	}
}

// placed returns a carousel's configuration with the numbers that it was given.
func (l *layout) placed(p *part) carousel.Config {
	config := p.source.Config
	config.PID, config.EventPID, config.ParityPID = l.pid(p.owner(), "data"), l.pid(p.owner(), "events"), l.pid(p.owner(), "parity")
	config.ComponentTag, config.EventTag = uint8(l.numbers[slot{slotTag, p.owner(), "data"}]), uint8(l.numbers[slot{slotTag, p.owner(), "events"}])
	config.CarouselID = l.numbers[slot{slotCarouselID, p.owner(), ""}]
	return config
}

// askForForeign claims the tags and ids of a carousel that is made elsewhere, whose modules repeat them.
func (l *layout) askForForeign(p *part) {
	for _, c := range p.components {
		role, fixed := c.PID.String(), c.PID
		claim := func(kind slotKind, number uint32, flag string) {
			r := request{slot: slot{kind, p.owner(), role}, programs: p.programs, fixed: number, line: p.line}
			if p.sender == nil {
				r.hint = ": give that to the feed's maker with " + flag
			}
			if number != 0 {
				l.requests = append(l.requests, r)
			}
		}
		if p.sender == nil {
			fixed = 0
		}
		l.askPID(p.owner(), role, fixed, l.firstPID(c.PID), p.line)
		tag, _ := c.Tag()
		claim(slotTag, uint32(tag), "--component-tag")
		id, _ := c.CarouselID()
		claim(slotCarouselID, id, "--carousel-id")
	}
}

// movePIDs puts a feed's streams on the PIDs that they were given.
func (l *layout) movePIDs(p *part) {
	p.components, p.streams = slices.Clone(p.components), slices.Clone(p.streams)
	for i, c := range p.components {
		p.components[i].PID = l.pid(p.owner(), c.PID.String())
	}
	for i, s := range p.streams {
		p.streams[i].PID = l.pid(p.owner(), s.PID.String())
	}
}

func signalledBy(sender *carousel.Sender) signalled {
	addition, aitPID := sender.Addition(), sender.Config().AITPID
	last := len(addition.Streams) - 1
	aits, _ := tsmux.SplitAITs(addition.Streams[last].Table.Sections()) // the sender has just encoded them
	components := slices.DeleteFunc(addition.Components, func(c tsmux.Component) bool { return c.PID == aitPID })
	return signalled{components: components, streams: addition.Streams[:last], aits: aits, revision: addition.Revision}
}

func (l *layout) part(name string) *part {
	if at := slices.IndexFunc(l.parts, func(p *part) bool { return p.name == name }); at >= 0 {
		return l.parts[at]
	}
	return nil
}

// additions returns what each program gets.
func (l *layout) additions() ([]tsmux.Addition, error) {
	var revision uint8
	if len(l.parts) > 0 {
		revision = l.parts[0].revision
	}
	var additions []tsmux.Addition
	for _, program := range l.programs {
		a := tsmux.Addition{Program: program, Revision: revision}
		for _, p := range l.parts {
			if slices.Contains(p.programs, program) {
				a.Components, a.Streams = append(a.Components, p.components...), append(a.Streams, p.streams...)
			}
		}
		if err := l.addAITs(&a); err != nil {
			return nil, err
		}
		if len(a.Components) > 0 || len(l.services) > 0 {
			additions = append(additions, a)
		}
	}
	return additions, nil
}

// ownServices returns the services of a multiplex of its own.
func (l *layout) ownServices(additions []tsmux.Addition) []carousel.Service {
	var services []carousel.Service
	for i, config := range l.services {
		config.PMTPID, config.PCRPID, config.MuxRate = l.pid(programName(config.ServiceID), "PMT"), l.pid("the multiplex", "PCR"), l.plan.MuxRate
		service := carousel.Service{ServiceConfig: config, Addition: additions[i]}
		isGinga := func(c Carousel) bool { return c.Config.Profile == carousel.Ginga }
		if slices.ContainsFunc(l.plan.Carousels, isGinga) || slices.ContainsFunc(l.aits, func(t *programAIT) bool { return t.Type == tsmux.AppTypeGingaNCL }) {
			service.Profile = carousel.Ginga
		}
		services = append(services, service)
	}
	return services
}
