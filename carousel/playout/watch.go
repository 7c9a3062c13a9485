package playout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

func scan(dir string) snapshot {
	s := snapshot{}
	s.add(dir, nil)
	return s
}

func (s snapshot) add(path string, ancestors []fs.FileInfo) {
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	s[path] = info
	if !info.IsDir() || slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
		return
	}
	// Loading the tree reports what cannot be read.
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		s.add(filepath.Join(path, entry.Name()), append(ancestors, info))
	}
}

func (s snapshot) equal(other snapshot) bool {
	return maps.EqualFunc(s, other, func(a, b fs.FileInfo) bool {
		return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() &&
			a.ModTime().Equal(b.ModTime()) && changeTime(a).Equal(changeTime(b))
	})
}

// watch updates the carousel whenever the directory has changed and then been quiet.
func (s *session) watch(ctx context.Context) {
	seen, changedAt, dirty := s.tree, time.Now(), false
	poll := min(max(s.Settle/4, minPoll), maxPoll)
	for rest := poll; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		began := time.Now()
		latest := scan(s.Dir)
		rest = max(poll, waitPerScan*time.Since(began))
		if !latest.equal(seen) {
			seen, changedAt, dirty = latest, time.Now(), true
		} else if dirty && time.Since(changedAt) >= s.Settle {
			files, err := s.load()
			// A tree that changed while it was read may mix two releases.
			dirty = !scan(s.Dir).equal(seen)
			if !dirty {
				s.update(files, err)
			}
		}
	}
}

func (s *session) update(files []carousel.File, err error) {
	if err == nil {
		err = s.checkUpdate(files)
	}
	known := s.sender.Report().Warnings
	var report carousel.Report
	if err == nil {
		report, err = s.sender.Update(files)
	}
	if err != nil {
		s.Log.Warn().Msgf("the last good carousel stays on air: %v", err)
		return
	}
	s.files = files
	s.Log.Info().Msgf("updated: %s, with a new version for %d of %d modules", english.Plural(report.Files, "file", ""), report.Changed, report.Modules)
	for _, warning := range report.Warnings {
		if !slices.Contains(known, warning) {
			s.Log.Warn().Msg(warning)
		}
	}
}

// checkUpdate refuses a tree that is probably an accident: empty, or without its entry file.
func (s *session) checkUpdate(files []carousel.File) error {
	if len(files) == len(s.EventObjects) && len(s.files) > len(files) {
		return errors.New("the directory is empty")
	}
	for _, app := range s.Carousel.Applications {
		entry := strings.TrimLeft(cmp.Or(app.Entry, s.Carousel.Profile.DefaultEntry()), "/")
		isEntry := func(f carousel.File) bool { return f.Path == entry }
		if app.URL == "" && slices.ContainsFunc(s.files, isEntry) && !slices.ContainsFunc(files, isEntry) {
			return fmt.Errorf("the application's entry %q is gone", entry)
		}
	}
	return nil
}
