// Package planfile reads playout plans from YAML, and keeps an engine on the last good one.
//
// It is not a stable API, and may change in any release.
package planfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/internal/textfile"
	"github.com/oddci/oddci/internal/yamltext"
	"github.com/oddci/oddci/tsmux"
)

const (
	// MaxSize is the most bytes that a plan may have.
	MaxSize = 1 << 20
	// maxParts bounds the carousels, feeds, applications and services, and each one's lists.
	maxParts = 1024
)

// Parse reads a plan. Its paths are relative to file, which also names it in each [*playout.PlanError].
func Parse(content []byte, file string) (playout.Plan, error) {
	r := reader{Plan: playout.Plan{File: file}, location: location(filepath.Dir(file))}
	root, err := decode(content)
	if err == nil {
		err = at(root, "", r.readPlan(root))
	}
	if fault, placed := errors.AsType[*playout.PlanError](err); placed {
		fault.File = file
	} else if err != nil {
		err = &playout.PlanError{File: file, Err: err}
	}
	return r.Plan, err
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func decode(content []byte) (*yaml.Node, error) {
	if len(content) > MaxSize {
		return nil, fmt.Errorf("a plan has at most %d MiB: is this the right file?", MaxSize>>20)
	}
	content, err := io.ReadAll(textfile.NewReader(bytes.NewReader(content)))
	if err != nil {
		return nil, err
	}
	if bad := bytes.IndexRune(content, utf8.RuneError); bad >= 0 {
		return nil, &playout.PlanError{Line: 1 + bytes.Count(content[:bad], []byte("\n")), Err: errors.New("this is not UTF-8 text: save the plan as UTF-8")}
	}
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); len(roots) < 2; {
		var document yaml.Node
		if err = decoder.Decode(&document); err != nil {
			break
		}
		roots = slices.DeleteFunc(append(roots, document.Content...), yamltext.IsNull)
	}
	switch parts := syntaxError.FindStringSubmatch(fmt.Sprint(err)); {
	case parts != nil:
		line, _ := strconv.Atoi(parts[1]) // YAML leaves out the first line's number
		return nil, &playout.PlanError{Line: max(line, 1), Err: fmt.Errorf("this is not valid YAML (%s): indent with plain spaces, and quote values that hold : # ? [ or {", parts[2])}
	case len(roots) == 0:
		return nil, errors.New("the plan is empty: give it carousels, feeds or applications")
	case len(roots) > 1:
		return nil, at(roots[1], "", errors.New("a second plan starts here: keep one"))
	}
	return roots[0], nil
}

type reader struct {
	playout.Plan
	location func(*string) value
	network  carousel.ServiceConfig
}

func (r *reader) readPlan(root *yaml.Node) (err error) {
	r.Lines, err = keys{
		"from":         r.location(&r.From),
		"to":           listOf(&r.To, r.location),
		"mux-rate":     rate(&r.MuxRate),
		"ait":          choice(&r.AIT, map[string]tsmux.AITPolicy{"merge": tsmux.AITMerge, "replace": tsmux.AITReplace}),
		"layer":        choice(&r.Layer, map[string]tsmux.Layer{"A": tsmux.LayerA, "B": tsmux.LayerB, "C": tsmux.LayerC}),
		"ts-id":        id16(&r.network.TransportStreamID),
		"network-id":   id16(&r.network.NetworkID),
		"network-name": text(&r.network.NetworkName),
		"services":     list(r.readService),
		"carousels":    func(node *yaml.Node) error { return entries(node, r.readCarousel) },
		"feeds":        func(node *yaml.Node) error { return entries(node, r.readFeed) },
		"applications": list(r.readApplication),
	}.read(root)
	if err != nil {
		return err
	}
	// The broadcaster's applications stay unless the plan says otherwise.
	r.AIT = cmp.Or(r.AIT, tsmux.AITMerge)
	if len(r.Services) == 0 {
		r.Services = make([]carousel.ServiceConfig, 1)
	}
	for i := range r.Services {
		s := &r.Services[i]
		s.TransportStreamID, s.NetworkID, s.NetworkName = r.network.TransportStreamID, r.network.NetworkID, r.network.NetworkName
	}
	return nil
}

func (r *reader) checkSize() error {
	if len(r.Carousels)+len(r.Feeds)+len(r.Applications)+len(r.Services) > maxParts {
		return fmt.Errorf("a plan has at most %d carousels, feeds, applications and services in all", maxParts)
	}
	return nil
}

func programs(target *[]uint16) value {
	return func(node *yaml.Node) error {
		if items := len(yamltext.Items(node)); items == 0 || items > maxParts || yamltext.IsNull(node) {
			return fmt.Errorf("want 1 to %d program numbers, such as [1, 3]", maxParts)
		}
		return listOf(target, id16)(node)
	}
}

func (r *reader) readService(node *yaml.Node) error {
	var s carousel.ServiceConfig
	_, err := keys{"id": id16(&s.ServiceID), "name": text(&s.ServiceName), "provider": text(&s.ProviderName), "pmt-pid": pid(&s.PMTPID)}.read(node)
	switch {
	case err != nil:
		return err
	case s.ServiceID == 0:
		return errors.New("the service has no id, which is its program's number")
	case slices.ContainsFunc(r.Services, func(other carousel.ServiceConfig) bool { return other.ServiceID == s.ServiceID }):
		return fmt.Errorf("two services have the id %d", s.ServiceID)
	}
	r.Services = append(r.Services, s)
	return r.checkSize()
}

func (r *reader) readCarousel(name string, key, node *yaml.Node) error {
	c := playout.Carousel{Name: name, Line: key.Line, Settle: time.Second}
	config := &c.Config
	var blockSize uint16
	_, err := keys{
		"dir":           r.location(&c.Dir),
		"programs":      programs(&c.Programs),
		"bitrate":       rate(&config.Bitrate),
		"profile":       parsed(&config.Profile, carousel.ParseProfile),
		"compress":      choice(&config.NoCompression, map[string]bool{"auto": false, "never": true}),
		"fec":           share(&config.Parity),
		"block-size":    number(&blockSize, carousel.MinBlockSize, carousel.MaxBlockSize),
		"oui":           listOf(&config.Targets, func(t *carousel.SSUTarget) value { return parsed(t, carousel.ParseSSUTarget) }),
		"watch":         boolean(&c.Watch, true),
		"settle":        duration(&c.Settle),
		"hidden":        boolean(&c.Filter.Hidden, true),
		"exclude":       listOf(&c.Filter.Exclude, text),
		"events":        func(node *yaml.Node) error { return readEventObjects(node, &c) },
		"pid":           pid(&config.PID),
		"event-pid":     pid(&config.EventPID),
		"fec-pid":       pid(&config.ParityPID),
		"component-tag": number(&config.ComponentTag, 1, math.MaxUint8),
		"carousel-id":   number(&config.CarouselID, 1, math.MaxUint32),
	}.read(node)
	config.BlockSize = int(blockSize)
	if err == nil && c.Dir == "" && len(c.EventObjects) == 0 {
		err = errors.New("the carousel holds nothing: give it a dir, or events")
	}
	r.Carousels = append(r.Carousels, c)
	return cmp.Or(err, checkName(name), r.checkSize())
}

func checkName(name string) error {
	if name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
		return errors.New("the name must be one word")
	}
	return nil
}

// readEventObjects reads {PATH: {NAME: ID}}.
func readEventObjects(node *yaml.Node, c *playout.Carousel) error {
	return entries(node, func(name string, _, events *yaml.Node) error {
		object := carousel.File{Path: path.Clean("/" + name)[1:]}
		if yamltext.Unalias(events).Kind != yaml.MappingNode || len(yamltext.Unalias(events).Content) == 0 || object.Path == "" {
			return errors.New("want the path of an event object and its events, as in events: {cues: {goal: 1}}")
		}
		err := entries(events, func(name string, _, id *yaml.Node) error {
			object.Events = append(object.Events, carousel.EventName{Name: name})
			return cmp.Or(checkName(name), number(&object.Events[len(object.Events)-1].ID, 1, playout.MaxEventID)(id))
		})
		c.EventObjects = append(c.EventObjects, object)
		return err
	})
}

func (r *reader) readFeed(name string, key, node *yaml.Node) error {
	f := playout.Feed{Name: name, Line: key.Line}
	_, err := keys{"from": r.location(&f.From), "programs": programs(&f.Programs), "bitrate": rate(&f.Bitrate)}.read(node)
	if err == nil && f.From == "" {
		err = errors.New("the feed has no from, the address of its stream")
	}
	r.Feeds = append(r.Feeds, f)
	return cmp.Or(err, checkName(name), r.checkSize())
}
