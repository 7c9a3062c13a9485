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
	shortestPoll = 20 * time.Millisecond
	longestPoll  = 250 * time.Millisecond
	// A large tree is scanned so seldom that it takes about a tenth of a core.
	restPerScan = 10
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
func (s *show) watch(ctx context.Context) {
	seen, quietSince, dirty := s.tree, time.Now(), false
	poll := min(max(s.Settle/4, shortestPoll), longestPoll)
	for rest := poll; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		began := time.Now()
		latest := scan(s.Dir)
		rest = max(poll, restPerScan*time.Since(began))
		if !latest.equal(seen) {
			seen, quietSince, dirty = latest, time.Now(), true
		} else if dirty && time.Since(quietSince) >= s.Settle {
			files, err := s.load()
			// A tree that changed while it was read may be half of each release.
			if dirty = !scan(s.Dir).equal(seen); !dirty {
				s.update(files, err)
			}
		}
	}
}

func (s *show) update(files []carousel.File, err error) {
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

// checkUpdate refuses a tree that is more likely an accident than a release.
func (s *show) checkUpdate(files []carousel.File) error {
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
