package playout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Plan says what is on air. In its lists of programs, 0 is the first, and so is an empty list.
// A Line is where a part stands in the plan's file.
type Plan struct {
	// File names the plan in errors. It is empty for a plan that flags made.
	File string
	// Lines has the lines of the settings outside the lists, by their keys.
	Lines map[string]int

	// From is the multiplex to insert into. Without it, Services make a multiplex of their own.
	From string
	To   []string
	// MuxRate is the output's constant bit/s. With From, the input is remultiplexed to it.
	MuxRate int64
	AIT     tsmux.AITPolicy
	Layer   tsmux.Layer
	// Services default to one for each program that is named. The first also describes the network.
	Services []carousel.ServiceConfig

	Carousels    []Carousel
	Feeds        []Feed
	Applications []Application
}

// Carousel is a directory to broadcast. It is on its own programs, and on those of its applications.
type Carousel struct {
	Name     string
	Line     int
	Programs []uint16

	Dir    string
	Filter carousel.Filter
	// Watch follows Dir, and updates the carousel once Dir has been quiet for Settle.
	Watch  bool
	Settle time.Duration
	// EventObjects are added to the directory's files.
	EventObjects []carousel.File
	// Config has no applications and no state. What it leaves open is chosen to fit the multiplex.
	Config carousel.Config

	// Sender, if set, stands for all the above: a carousel that this process makes by itself, with
	// the PIDs and the applications that it has. See [Engine.SetSender].
	Sender *carousel.Sender
}

// Feed is a carousel that another process makes: the data streams and applications of the first program at From.
type Feed struct {
	Name     string
	Line     int
	Programs []uint16
	From     string
	// Bitrate is the rate of a feed without PCRs.
	Bitrate int64
}

// Application is an entry in the AITs of its programs, which default to those of its carousel.
type Application struct {
	carousel.Application
	Line     int
	Programs []uint16
	Profile  carousel.Profile
	// Carousel names a carousel or a feed. With a URL as well, Transport orders the two.
	Carousel string
	AITPID   tsmux.PID
}

// PlanError is a fault of a plan, and its place.
type PlanError struct {
	File string
	Line int // 0 if no single line is at fault
	Err  error
}

func (e *PlanError) Error() string {
	switch {
	case e.File == "":
		return e.Err.Error()
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s, line %d: %v", e.File, e.Line, e.Err)
}

func (e *PlanError) Unwrap() error { return e.Err }

func (p *Plan) errorf(line int, format string, args ...any) error {
	return &PlanError{p.File, line, fmt.Errorf(format, args...)}
}

func (p *Plan) at(line int, err error) error {
	if _, placed := errors.AsType[*PlanError](err); err == nil || placed {
		return err
	}
	return &PlanError{p.File, line, err}
}

// setting returns a setting's name as the user would write it: a key, or a flag.
func (p *Plan) setting(name string) string {
	if p.File == "" {
		return "--" + name
	}
	return name + ":"
}

// complete returns a checked copy with the defaults filled in.
func (p Plan) complete() (*Plan, error) {
	p.Carousels, p.Feeds, p.Applications = slices.Clone(p.Carousels), slices.Clone(p.Feeds), slices.Clone(p.Applications)
	// programs has the list of each carousel and feed, and listed what the plan itself puts there.
	programs, listed := map[string]*[]uint16{}, map[string][]uint16{}
	for i := range p.Carousels {
		c := &p.Carousels[i]
		programs[c.Name], listed[c.Name] = &c.Programs, c.Programs
	}
	for i := range p.Feeds {
		f := &p.Feeds[i]
		if programs[f.Name] != nil {
			return nil, p.errorf(f.Line, "a carousel is called %q too: give the feed another name", f.Name)
		}
		if err := p.checkFeedAddress(i); err != nil {
			return nil, p.at(f.Line, err)
		}
		programs[f.Name], listed[f.Name] = &f.Programs, f.Programs
	}
	for i := range p.Applications {
		app := &p.Applications[i]
		if app.Carousel != "" && programs[app.Carousel] == nil {
			return nil, p.errorf(app.Line, "no carousel is called %q: add it under carousels", app.Carousel)
		}
		if len(app.Programs) == 0 {
			app.Programs = listed[app.Carousel]
		}
		app.Programs, app.ID = orFirstProgram(app.Programs), cmp.Or(app.ID, uint16(i+1))
		if err := p.completeApplication(app); err != nil {
			return nil, p.at(app.Line, err)
		}
		if list := programs[app.Carousel]; app.Carousel != "" {
			*list = slices.Concat(*list, app.Programs)
		}
	}
	for _, list := range programs {
		*list = orFirstProgram(*list)
	}
	for i := range p.Carousels {
		p.completeCarousel(&p.Carousels[i])
	}
	return &p, nil
}

func (p *Plan) checkFeedAddress(i int) error {
	from := p.Feeds[i].From
	if from == p.From || slices.Contains(p.To, from) || slices.ContainsFunc(p.Feeds[:i], func(other Feed) bool { return other.From == from }) {
		return fmt.Errorf("feed %q has an address that the plan uses already: give each stream its own", p.Feeds[i].Name)
	}
	return tsio.Check(from)
}

func orFirstProgram(programs []uint16) []uint16 {
	if len(programs) == 0 {
		return []uint16{0}
	}
	return programs
}

// completeCarousel takes the platform from the carousel's applications.
func (p *Plan) completeCarousel(c *Carousel) {
	// Event objects alone fill a single small module.
	const eventsOnlyBitrate = 20_000
	if c.Dir == "" {
		c.Config.Bitrate = cmp.Or(c.Config.Bitrate, eventsOnlyBitrate)
	}
	c.Config.Events = c.Config.Events || len(c.EventObjects) > 0
	for _, app := range p.applicationsOf(c.Name) {
		c.Config.Profile = cmp.Or(c.Config.Profile, app.Profile)
		if app.Profile == carousel.Ginga && c.Config.Applications == nil {
			// The PMT's entry for a Ginga carousel names its application.
			c.Config.Applications = []carousel.Application{{OrgID: app.OrgID, ID: app.ID, Entry: app.Entry}}
		}
	}
}

func (p *Plan) applicationsOf(name string) []Application {
	return slices.DeleteFunc(slices.Clone(p.Applications), func(app Application) bool { return app.Carousel != name })
}

// programUse is a program that a line of the plan names.
type programUse struct {
	number uint16
	line   int
}

// programs lists each program once.
func (p *Plan) programs() (uses []programUse) {
	add := func(numbers []uint16, line int) {
		for _, number := range numbers {
			if !slices.ContainsFunc(uses, func(u programUse) bool { return u.number == number }) {
				uses = append(uses, programUse{number, line})
			}
		}
	}
	for _, app := range p.Applications {
		add(app.Programs, app.Line)
	}
	for _, c := range p.Carousels {
		add(c.Programs, c.Line)
	}
	for _, f := range p.Feeds {
		add(f.Programs, f.Line)
	}
	return uses
}

// checkSameStream refuses the changes that would interrupt the multiplex.
func (p *Plan) checkSameStream(onAir *Plan) error {
	key := ""
	switch {
	case p.From != onAir.From:
		key = "from"
	case !slices.Equal(p.To, onAir.To):
		key = "to"
	case p.From != "" && p.MuxRate != onAir.MuxRate:
		key = "mux-rate"
	case p.Layer != onAir.Layer:
		key = "layer"
	default:
		return nil
	}
	return p.errorf(p.Lines[key], "%s cannot change on air: put it back, or restart", key)
}
