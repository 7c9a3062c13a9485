// Package playout puts a directory on air as a carousel: into a file, as a
// service of its own, or inside another multiplex. While it runs it follows
// the directory and fires stream events.
//
// It is not a stable API, and may change in any release.
package playout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/carousel"
)

// Job is a directory and the way to broadcast it.
type Job struct {
	Dir      string
	Carousel carousel.Config
	// EventObjects are added to the directory's files.
	EventObjects []carousel.File
	// Events is the address of the event lines, if there are any.
	Events string
	// Watch follows Dir, and updates the carousel once Dir has been quiet for Settle.
	Watch  bool
	Settle time.Duration
	// StateDir, if set, keeps the version numbers from one run to the next.
	StateDir string

	Output string
	// For, if set, ends the stream after so much time.
	For time.Duration
	Log zerolog.Logger
}

// StartError is a fault of the settings or the input, found before anything was inserted or sent.
type StartError struct{ error }

func (e StartError) Unwrap() error { return e.error }

// session is one run of a job whose input has been read and checked.
type session struct {
	Job
	tree   snapshot
	files  []carousel.File
	events *eventSource
	sender *carousel.Sender
	state  *versionStore // nil without a StateDir
}

// prepare reads and checks all input. live says that event lines may arrive while on air.
// The session must be closed.
func (j Job) prepare(live bool) (*session, error) {
	s := &session{Job: j}
	if err := j.checkPaths(); err != nil {
		return nil, err
	}
	if j.Watch {
		s.tree = scan(j.Dir)
	}
	var err error
	if s.files, err = j.load(); err != nil {
		return nil, err
	}
	if s.events, err = newEventSource(j.Events, j.EventObjects, live, j.Log); err != nil {
		return nil, err
	}
	s.Carousel.Events = j.Events != "" || len(j.EventObjects) > 0
	if j.StateDir != "" {
		s.state, err = openVersionStore(j.StateDir, &s.Carousel)
	}
	return s, err
}

func (s *session) close() {
	if s.state == nil {
		return
	}
	if err := s.state.dir.Close(); err != nil {
		s.Log.Warn().Msgf("leaving %s: %v", s.StateDir, err)
	}
}

func (j Job) load() ([]carousel.File, error) {
	files, err := carousel.LoadDir(j.Dir)
	if err != nil {
		return nil, fmt.Errorf("reading the directory %s: %w", j.Dir, err)
	}
	for _, object := range j.EventObjects {
		if slices.ContainsFunc(files, func(f carousel.File) bool { return strings.HasPrefix(f.Path+"/", object.Path+"/") }) {
			return nil, fmt.Errorf("%s already holds %q: give the event object another path", j.Dir, object.Path)
		}
	}
	return append(files, j.EventObjects...), nil
}

// start builds the carousel and queues the events known so far.
func (s *session) start() (err error) {
	if s.sender, err = carousel.NewSender(s.Carousel, s.files); err != nil {
		return err
	}
	for _, warning := range s.sender.Report().Warnings {
		s.Log.Warn().Msg(warning)
	}
	if err := s.events.queue(s.sender); err != nil || s.state == nil {
		return err
	}
	return s.state.goOnAir()
}
