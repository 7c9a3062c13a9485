package playout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/oddci/oddci/carousel"
)

// content is a checked plan with the files that it names.
type content struct {
	plan     *Plan
	revision int
	sources  []*source // one for each of the plan's carousels
	feeds    []*feed   // and for each of its feeds, once they are open
}

// source is a carousel's files, and the sender that was last built for them.
type source struct {
	Carousel
	tree  snapshot
	files []carousel.File
	stop  context.CancelFunc // of the watcher

	// sender is on air, and holds the files unless stale is set. A draft spares compressing
	// them again at each attempt to go on air.
	sender, draft             *carousel.Sender
	senderConfig, draftConfig carousel.Config
	stale                     bool
	silent                    bool // a Carousel.Sender has been withdrawn
}

func (e *Engine) load(unchecked Plan) (*content, error) {
	plan, err := unchecked.complete()
	if err != nil {
		return nil, err
	}
	c := &content{plan: plan, revision: 1}
	if e.wanted != nil {
		c.revision = e.wanted.revision + 1
	}
	for _, spec := range plan.Carousels {
		s := &source{Carousel: spec, stale: true}
		if err := e.loadSource(s, plan); err != nil {
			return nil, plan.at(spec.Line, err)
		}
		for _, app := range plan.applicationsOf(spec.Name) {
			entry := app.Profile.EntryFile(app.Application)
			if entry == "" || spec.Sender != nil || holds(s.files, entry) {
				continue
			}
			// A flag may name an entry that a watched directory gets later.
			missing := fmt.Sprintf("the application starts with %q, which is not in the tree", entry)
			if plan.File != "" {
				return nil, plan.errorf(app.Line, "%s of carousel %q: correct entry, or add the file", missing, spec.Name)
			}
			e.log.Warn().Msg(missing)
		}
		c.sources = append(c.sources, s)
	}
	return c, nil
}

func (e *Engine) loadSource(s *source, plan *Plan) (err error) {
	if s.Sender != nil {
		return nil
	}
	if _, err := namesOf(s.EventObjects); err != nil {
		return err
	}
	if err := e.checkPaths(s.Dir, plan.To); err != nil {
		return err
	}
	if s.Watch {
		s.tree = scan(s.Dir, s.Filter)
	}
	if s.files, err = s.read(); err != nil {
		return err
	}
	old := e.wanted.source(s.Name)
	if old == nil {
		e.logHidden(s)
		return nil
	}
	s.sender, s.senderConfig = old.sender, old.senderConfig
	return old.checkNotEmptied(s.files, s.Carousel)
}

func (c *content) source(name string) *source {
	if c != nil {
		if at := slices.IndexFunc(c.sources, func(s *source) bool { return s.Name == name }); at >= 0 {
			return c.sources[at]
		}
	}
	return nil
}

// release stops the watchers and feeds that successor does not take over.
func (c *content) release(successor *content) {
	for _, s := range c.sources {
		if s.stop != nil && !slices.Contains(successor.sources, s) {
			s.stop()
		}
	}
	for _, f := range c.feeds {
		if !slices.Contains(successor.feeds, f) {
			f.close()
		}
	}
}

func (c Carousel) read() (files []carousel.File, err error) {
	if c.Dir != "" {
		if files, err = c.Filter.LoadDir(c.Dir); err != nil {
			return nil, fmt.Errorf("reading the directory %s: %w", c.Dir, err)
		}
	}
	for _, object := range c.EventObjects {
		if slices.ContainsFunc(files, func(f carousel.File) bool { return strings.HasPrefix(f.Path+"/", object.Path+"/") }) {
			return nil, fmt.Errorf("%s already holds %q: give the event object another path", c.Dir, object.Path)
		}
	}
	return append(files, c.EventObjects...), nil
}

func holds(files []carousel.File, path string) bool {
	return slices.ContainsFunc(files, func(f carousel.File) bool { return f.Path == path && !f.Dir })
}

// checkNotEmptied refuses a directory that has lost all its files, which is probably an accident.
func (s *source) checkNotEmptied(files []carousel.File, spec Carousel) error {
	if spec.Dir == s.Dir && len(files) == len(spec.EventObjects) && len(s.files) > len(s.EventObjects) {
		return errors.New("the directory is empty")
	}
	return nil
}

// logHidden names what stays off air although nobody asked for that.
func (e *Engine) logHidden(s *source) {
	if s.Dir == "" || s.Filter.Hidden {
		return
	}
	hidden := map[string]bool{}
	root, _ := filepath.EvalSymlinks(s.Dir) // it has just been read
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(root, path)
		name = filepath.ToSlash(name)
		if err != nil || name == "." || !s.Filter.Omits(name) {
			return err
		}
		if !(carousel.Filter{Hidden: true, Exclude: s.Filter.Exclude}).Omits(name) {
			hidden[name] = true
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if names := slices.Sorted(maps.Keys(hidden)); len(names) > 0 {
		e.log.Info().Msgf("hidden files stay off air: %q, %d in all", names[:min(len(names), 3)], len(names))
	}
}

func (s *source) setSender(sender *carousel.Sender) {
	s.silent = sender == nil
	if !s.silent {
		s.Sender = sender
	}
}

// sameConfig compares what shapes two carousels.
func sameConfig(a, b carousel.Config) bool {
	a.State, a.Save, b.State, b.Save = nil, nil, nil, nil
	return reflect.DeepEqual(a, b)
}
