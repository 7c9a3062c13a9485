package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

// While a live source is incomplete, the log says at this interval what is missing.
const progressInterval = 10 * time.Second

// Options says how to extract.
type Options struct {
	Source
	Dir string
	// Follow applies every complete state to Dir, until the stream ends.
	Follow bool
	// MaxSize is [carousel.ReceiverConfig.MaxSize].
	MaxSize int64
	Log     zerolog.Logger
}

// Extracted is the state that was left in the directory.
type Extracted struct {
	Contents
	Files []File `json:"files"`
}

// File is a regular file of a carousel.
type File struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// snapshot is a state of the carousel.
type snapshot struct {
	state
	listing carousel.Listing
}

type extraction struct {
	Options
	receiver     *carousel.Receiver
	mirror       *mirror
	files        map[string]*staged // as delivered
	complete     *snapshot          // the latest
	result       Extracted          // of the snapshot last written
	err          error
	lastProgress time.Time // of the latest complete state or progress message
}

// Extract writes a carousel's files into a directory: from a file the last
// complete state, from a live source the first, and failing that every whole file.
func Extract(ctx context.Context, o Options) (Extracted, error) {
	s, err := open(ctx, o.Source)
	if err != nil {
		return Extracted{}, err
	}
	defer s.close()
	x := &extraction{Options: o, files: map[string]*staged{}, lastProgress: time.Now()}
	if x.mirror, err = openMirror(o.Dir); err != nil {
		return Extracted{}, UnusableError{fmt.Errorf("%w: choose a directory that you may write to", err)}
	}
	defer x.mirror.close()
	x.receiver = carousel.NewReceiver(carousel.ReceiverConfig{
		PID: o.PID, MaxSize: o.MaxSize, ReuseData: true, OnComplete: x.onComplete,
		OnFile: func(path string, data []byte) {
			s.inventory = nil
			x.onFile(path, data)
		},
		OnRemove: func(path string) {
			old := x.files[path]
			delete(x.files, path)
			x.dropIfUnused(path, old)
		},
	})
	firstOnly := s.input.Live() && !o.Follow
	readErr := s.read(func(p *tsmux.Packet) bool {
		x.receiver.Feed(p)
		if s.input.Live() && time.Since(x.lastProgress) > progressInterval {
			x.logProgress()
		}
		return x.err == nil && (!firstOnly || x.complete == nil)
	})
	x.receiver.End()
	if x.complete == nil && x.err == nil && x.receiver.Listing().PID != 0 {
		s.rereadEarlyBlocks(x.receiver.FeedSection)
	}
	last := x.snapshot()
	if last.listing.PID == 0 && x.complete == nil && s.inventory != nil {
		return Extracted{}, cmp.Or(readErr, s.noCarousel())
	}
	x.finish(last, firstOnly)
	return x.result, cmp.Or(x.err, readErr)
}

func (x *extraction) logProgress() {
	x.lastProgress = time.Now()
	switch c := contentsOf(x.receiver.Listing()); {
	case c.PID == 0:
		x.Log.Info().Msg("no carousel so far; Ctrl-C shows what the stream holds")
	case !c.Complete:
		x.Log.Info().Int("missing", len(c.Missing)).Str("first", c.Missing[0]).Str("reason", c.Reasons[c.Missing[0]]).Msg("waiting for the carousel to complete")
	}
}

func (x *extraction) snapshot() *snapshot {
	s := &snapshot{state: state{files: maps.Clone(x.files)}, listing: x.receiver.Listing()}
	for _, e := range s.listing.Entries {
		if e.Kind == carousel.KindDirectory && e.Path != "" && e.Missing == "" {
			s.directories = append(s.directories, e.Path)
		}
	}
	return s
}

func (x *extraction) onFile(path string, data []byte) {
	old, digest := x.files[path], xxhash.Sum64(data)
	if x.err != nil || old != nil && old.digest == digest {
		return
	}
	f, err := x.mirror.staging.add(data, digest)
	if err != nil {
		x.err = fmt.Errorf("writing to %s: %w", x.Dir, cause(err))
		return
	}
	x.files[path] = f
	x.dropIfUnused(path, old)
}

// dropIfUnused drops a staged version of a file, unless it is the latest or belongs to the latest complete state.
func (x *extraction) dropIfUnused(path string, f *staged) {
	if f != nil && x.files[path] != f && (x.complete == nil || x.complete.files[path] != f) {
		x.mirror.staging.drop(f)
	}
}

func (x *extraction) onComplete() {
	if x.err != nil {
		return
	}
	before := x.complete
	x.complete, x.lastProgress = x.snapshot(), time.Now()
	if before != nil {
		for path, f := range before.files {
			x.dropIfUnused(path, f)
		}
	}
	if !x.Follow {
		return
	}
	c := x.write(x.complete)
	if c.written+c.removed > 0 {
		x.Log.Info().Int("files", len(x.files)).Int("written", c.written).Int("removed", c.removed).Msg("the mirror is up to date")
	}
	for path, err := range c.failures {
		x.Log.Warn().Err(err).Str("path", path).Msg("cannot write")
	}
}

func (x *extraction) finish(last *snapshot, firstOnly bool) {
	if x.complete == nil {
		x.write(last)
		return
	}
	if x.complete.listing.Complete && !last.listing.Complete && !firstOnly {
		x.Log.Warn().Msg("the stream ends during an update, so the files are those from before it")
	}
	if !x.Follow {
		x.write(x.complete)
	}
}

func (x *extraction) write(s *snapshot) change {
	c := x.mirror.apply(s.state)
	x.result = Extracted{Contents: contentsOf(s.listing), Files: []File{}}
	for _, path := range slices.Sorted(maps.Keys(c.failures)) {
		x.result.miss(path, fmt.Sprintf("cannot be written: %v", cause(c.failures[path])))
		if errors.Is(c.failures[path], syscall.ENOSPC) {
			x.err = fmt.Errorf("writing to %s: %w", x.Dir, syscall.ENOSPC)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.files)) {
		if c.failures[path] == nil {
			x.result.Files = append(x.result.Files, File{path, s.files[path].size})
		}
	}
	return c
}

// cause removes the temporary file's name from a file system error.
func cause(err error) error { return cmp.Or(errors.Unwrap(err), err) }
