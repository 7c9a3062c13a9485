package playout

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/oddci/oddci/carousel"
)

const (
	minPoll = 20 * time.Millisecond
	maxPoll = 250 * time.Millisecond
	// Waiting ten times as long as a scan took limits a large tree to a tenth of a core.
	waitPerScan = 10
)

// snapshot is what the file system says of a tree. Polling it, unlike change
// notifications, sees swapped links at any depth and works on network mounts.
type snapshot map[string]fs.FileInfo

func scan(dir string, filter carousel.Filter) snapshot {
	s := snapshot{}
	s.add(dir, "", filter, nil)
	return s
}

func (s snapshot) add(root, name string, filter carousel.Filter, ancestors []fs.FileInfo) {
	full := filepath.Join(root, filepath.FromSlash(name))
	info, err := os.Stat(full)
	s[name] = info
	if err != nil {
		return
	}
	if !info.IsDir() || slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
		return
	}
	// Loading the tree reports what cannot be read.
	entries, _ := os.ReadDir(full)
	for _, entry := range entries {
		if below := path.Join(name, entry.Name()); !filter.Omits(below) {
			s.add(root, below, filter, append(ancestors, info))
		}
	}
}

func (s snapshot) equal(other snapshot) bool {
	return maps.EqualFunc(s, other, func(a, b fs.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		// A directory's own times also move with the files that stay off air.
		return os.SameFile(a, b) && (a.IsDir() || a.Size() == b.Size() && a.Mode() == b.Mode() &&
			a.ModTime().Equal(b.ModTime()) && changeTime(a).Equal(changeTime(b)))
	})
}

func (e *Engine) watchDirectories() {
	for _, s := range e.wanted.sources {
		if s.Watch && s.Dir != "" && s.stop == nil {
			var ctx context.Context
			ctx, s.stop = context.WithCancel(e.ctx)
			e.background.Go(func() { e.watch(ctx, s) })
		}
	}
}

// watch updates a carousel whenever its directory has changed and then been quiet.
func (e *Engine) watch(ctx context.Context, s *source) {
	seen, changedAt, dirty := s.tree, time.Now(), false
	poll := min(max(s.Settle/4, minPoll), maxPoll)
	for rest := poll; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		began := time.Now()
		latest := scan(s.Dir, s.Filter)
		rest = max(poll, waitPerScan*time.Since(began))
		if !latest.equal(seen) {
			seen, changedAt, dirty = latest, time.Now(), true
		} else if dirty && time.Since(changedAt) >= s.Settle {
			files, err := s.read()
			// A tree that changed while it was read may mix two releases.
			dirty = !scan(s.Dir, s.Filter).equal(seen)
			if !dirty {
				e.update(ctx, s, files, err)
			}
		}
	}
}

func (e *Engine) update(ctx context.Context, s *source, files []carousel.File, err error) {
	e.changing.Lock()
	defer e.changing.Unlock()
	if ctx.Err() != nil {
		return
	}
	if err == nil {
		err = s.checkUpdate(files, e.wanted.plan)
	}
	if err == nil && s.sender != nil {
		err = e.airFiles(s, files)
	}
	if err != nil {
		// Each refusal is logged, since each answers a change that somebody made.
		e.log.Warn().Msg(keptOnAir(err).Error())
	} else {
		s.files, s.draft = files, nil
	}
	e.alarms.note(alarmCarousel(s.Name), keptOnAir(err))
}

func (e *Engine) airFiles(s *source, files []carousel.File) error {
	known := s.sender.Report().Warnings
	report, err := s.sender.Update(files)
	if err == nil {
		e.log.Info().Msgf("updated %s: %s, with a new version for %d of %d modules", s.Dir, english.Plural(report.Files, "file", ""), report.Changed, report.Modules)
		e.logNewWarnings(known, report)
	}
	return err
}

func keptOnAir(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the last good carousel stays on air: %w", err)
}

// checkUpdate refuses a tree that is probably an accident: empty, or without an entry file.
func (s *source) checkUpdate(files []carousel.File, plan *Plan) error {
	if err := s.checkNotEmptied(files, s.Carousel); err != nil {
		return err
	}
	for _, app := range plan.applicationsOf(s.Name) {
		entry := cmp.Or(app.Profile.EntryFile(app.Application), app.Entry)
		if holds(s.files, entry) && !holds(files, entry) {
			return fmt.Errorf("the application's entry %q is gone", entry)
		}
	}
	return nil
}
