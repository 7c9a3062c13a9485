package playout

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/textfile"
	"github.com/oddci/oddci/tsmux/tsio"
)

// eventSource reads event lines. A file is read before going on air, so a bad
// line in it is an error. A pipe is read while on air, where a bad line only warns.
type eventSource struct {
	address string
	names   eventNames
	log     zerolog.Logger
	known   []event
	piped   bool // and not read yet
}

func newEventSource(address string, objects []carousel.File, live bool, log zerolog.Logger) (*eventSource, error) {
	names, err := namesOf(objects)
	s := &eventSource{address: address, names: names, log: log}
	if err != nil || address == "" {
		return s, err
	}
	mode := modeOf(address)
	if tsio.IsNetwork(address) || mode.IsDir() {
		return nil, fmt.Errorf("events come from a file, a pipe or -, and %s is none of these", address)
	}
	s.piped = live && !mode.IsRegular()
	if s.piped {
		return s, nil
	}
	lines, err := s.open(os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer lines.Close()
	return s, s.read(lines, func(e event) error {
		s.known = append(s.known, e)
		return nil
	})
}

func (s *eventSource) open(access int) (*os.File, error) {
	if s.address == tsio.Stdio {
		return os.Stdin, nil
	}
	return os.OpenFile(s.address, access, 0)
}

func (s *eventSource) queue(sender *carousel.Sender) error {
	for _, e := range s.known {
		if err := sender.Fire(e.at, e.id, e.data); err != nil {
			return err
		}
	}
	return nil
}

// follow fires a pipe's events as they arrive.
func (s *eventSource) follow(ctx context.Context, fire func(event) error) {
	access := os.O_RDONLY
	if modeOf(s.address)&fs.ModeNamedPipe != 0 {
		// Opening it for writing too keeps the pipe open between one writer and the next.
		access = os.O_RDWR
	}
	lines, err := s.open(access)
	if err == nil {
		context.AfterFunc(ctx, func() { lines.Close() })
		err = s.read(lines, func(e event) error {
			s.log.Debug().Msgf("event %d with %d bytes", e.id, len(e.data))
			return fire(e)
		})
	}
	if err != nil && ctx.Err() == nil {
		s.log.Warn().Msgf("no more events are read: %v", err)
	}
}

func (s *eventSource) read(source io.Reader, take func(event) error) error {
	lines := lineReader{Reader: bufio.NewReader(textfile.NewReader(source))}
	for number := 1; ; number++ {
		line, err := lines.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		err = s.handleLine(line, take)
		if err == nil {
			continue
		}
		err = fmt.Errorf("events %s, line %d: %w", s.address, number, err)
		if modeOf(s.address).IsRegular() {
			return err
		}
		s.log.Warn().Msgf("%v; the line is skipped", err)
	}
}

func (s *eventSource) handleLine(line string, take func(event) error) error {
	tooLong := len(line) > maxEventLine
	line = strings.TrimSpace(line)
	if line == "" || line[0] == '#' {
		return nil
	}
	if tooLong {
		return fmt.Errorf("the line is longer than %d bytes", maxEventLine)
	}
	e, err := s.names.parse(line)
	if err != nil {
		return err
	}
	return take(e)
}
