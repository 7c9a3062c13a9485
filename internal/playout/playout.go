// Package playout puts a directory on air as a carousel: into a file, as a
// service of its own, or inside another multiplex. While it runs it follows
// the directory and fires stream events.
package playout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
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

// Summary says what went out.
type Summary struct {
	Program      uint16    `json:"program,omitempty"`
	PID          tsmux.PID `json:"pid"`
	AITPID       tsmux.PID `json:"ait_pid,omitempty"`
	EventPID     tsmux.PID `json:"event_pid,omitempty"`
	ParityPID    tsmux.PID `json:"parity_pid,omitempty"`
	ComponentTag uint8     `json:"component_tag"`
	Files        int       `json:"files"`
	Modules      int       `json:"modules"`
	Bytes        int64     `json:"bytes"`
	BytesOnAir   int64     `json:"bytes_on_air"`
	Bitrate      int64     `json:"bitrate"`
	MuxRate      int64     `json:"mux_rate"`
	CycleSeconds float64   `json:"cycle_seconds"`
	Cycles       int       `json:"cycles"`
	Seconds      float64   `json:"seconds"`
	Warnings     []string  `json:"warnings"`
}

func (s Summary) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d files, %s, as %d modules, %s, on PID %v with tag %d",
		s.Files, humanize.IBytes(uint64(s.Bytes)), s.Modules, humanize.IBytes(uint64(s.BytesOnAir)), s.PID, s.ComponentTag)
	if s.Program != 0 {
		fmt.Fprintf(&text, " in program %d", s.Program)
	}
	for i, pid := range []tsmux.PID{s.AITPID, s.EventPID, s.ParityPID} {
		if pid != 0 {
			fmt.Fprintf(&text, ", %s on %v", [...]string{"AIT", "events", "parity"}[i], pid)
		}
	}
	fmt.Fprintf(&text, "; a cycle takes %.2f s at %d of %d bit/s", s.CycleSeconds, s.Bitrate, s.MuxRate)
	return text.String()
}

// StartError is a fault of the settings or the input, found before anything was inserted or sent.
type StartError struct{ error }

func (e StartError) Unwrap() error { return e.error }

// show is a job whose input has been read and checked.
type show struct {
	Job
	tree   snapshot
	files  []carousel.File
	events *eventSource
	sender *carousel.Sender
}

// prepare reads everything that can be wrong. live says that event lines may come while on air.
func (j Job) prepare(live bool) (*show, error) {
	s := &show{Job: j}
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
		err = keepVersionsIn(j.StateDir, &s.Carousel)
	}
	return s, err
}

func (j Job) load() ([]carousel.File, error) {
	files, err := carousel.LoadDir(j.Dir)
	if err != nil {
		return nil, fmt.Errorf("reading the directory %s: %w", j.Dir, err)
	}
	return append(files, j.EventObjects...), nil
}

// start builds the carousel and queues the events known so far.
func (s *show) start() (err error) {
	if s.sender, err = carousel.NewSender(s.Carousel, s.files); err != nil {
		return err
	}
	for _, warning := range s.sender.Report().Warnings {
		s.Log.Warn().Msg(warning)
	}
	return s.events.queue(s.sender)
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

func (s *show) summary(muxRate int64, elapsed time.Duration) Summary {
	config, report := s.sender.Config(), s.sender.Report()
	summary := Summary{
		PID: config.PID, ComponentTag: config.ComponentTag,
		Files: report.Files, Modules: report.Modules, Bytes: report.Bytes, BytesOnAir: report.BytesOnAir,
		Bitrate: config.Bitrate, MuxRate: muxRate, CycleSeconds: s.sender.Schedule().Cycle.Seconds(),
		Cycles: s.sender.Cycles(), Seconds: elapsed.Seconds(), Warnings: append([]string{}, report.Warnings...),
	}
	if len(config.Applications) > 0 {
		summary.AITPID = config.AITPID
	}
	if config.Events {
		summary.EventPID = config.EventPID
	}
	if config.Parity > 0 {
		summary.ParityPID = config.ParityPID
	}
	return summary
}
