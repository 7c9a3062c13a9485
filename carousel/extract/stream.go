// Package extract extracts and lists the carousels of transport streams.
//
// It is not a stable API, and may change in any release.
package extract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Source says which carousel to read.
type Source struct {
	Address string
	// PID is 0 for the first carousel.
	PID tsmux.PID
	// For, if not 0, stops reading after this time.
	For time.Duration
}

// UnusableError reports an input or an output that is of no use.
type UnusableError struct{ error }

func (e UnusableError) Unwrap() error { return e.error }

type stream struct {
	Source
	name   string // the address without its secrets
	input  *tsio.Input
	reader *tsmux.Reader
	stop   context.CancelFunc
	// inventory is what to say if there is no carousel, and nil once there is one.
	inventory *inventory
}

func open(ctx context.Context, source Source) (*stream, error) {
	s := &stream{Source: source, name: tsio.Redact(source.Address), stop: func() {}, inventory: newInventory()}
	if source.For < 0 {
		return nil, UnusableError{fmt.Errorf("--for is %v: give a duration such as 30s", source.For)}
	} else if source.For > 0 {
		ctx, s.stop = context.WithTimeout(ctx, source.For)
	}
	var err error
	if s.input, err = tsio.Open(ctx, source.Address); err != nil {
		s.stop()
		return nil, UnusableError{err}
	}
	s.reader = tsmux.NewReader(s.input)
	return s, nil
}

func (s *stream) close() {
	s.stop()
	s.input.Close()
}

// read passes packets to feed until the stream ends or feed returns false.
func (s *stream) read(feed func(*tsmux.Packet) bool) error {
	for {
		p, err := s.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", s.name, err)
		}
		if s.inventory != nil {
			s.inventory.monitor.Feed(p, 0)
		}
		more := feed(p)
		if !more {
			return nil
		}
	}
}

func (s *stream) noCarousel() error {
	stats := s.reader.Stats()
	switch {
	case stats.Packets == 0 && stats.SkippedBytes == 0:
		return UnusableError{fmt.Errorf("%s gave no data: check the address, or record for longer", s.name)}
	case stats.Packets == 0:
		return UnusableError{fmt.Errorf("%s is not a transport stream: its %d bytes hold no packets of 188, 192 or 204 bytes", s.name, stats.SkippedBytes)}
	case s.PID != 0:
		return UnusableError{fmt.Errorf("%s has no carousel on PID %v: choose another, or none for the first. Its %d packets hold:%s",
			s.name, s.PID, stats.Packets, s.inventory)}
	}
	return UnusableError{fmt.Errorf("%s has no carousel. Its %d packets hold:%s", s.name, stats.Packets, s.inventory)}
}
