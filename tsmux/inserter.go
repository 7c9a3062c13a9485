package tsmux

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
)

// Addition is what an [Inserter] adds to a program.
type Addition struct {
	// Components are appended to the PMT.
	Components []Component
	// Streams take the place of null packets. A Table whose component has
	// StreamTypeAIT is the AIT, and holds applications of one type.
	Streams []Stream
	// Revision counts how often the components or the AIT have changed in
	// earlier runs, so that the rewritten tables do not repeat those runs' versions.
	Revision uint8
}

// InsertConfig says how to insert.
type InsertConfig struct {
	// Plan is called once, when the input is known, to say what to add.
	Plan func(*Host) (Addition, error)
	// Program is the program to add to. Zero means the first.
	Program uint16
	AIT     AITPolicy
	// Layer is the ISDB-Tb layer whose null packets are used. Zero means that of the program's PMT.
	Layer Layer
	// MuxRate, if set, first remultiplexes the input to 188-byte packets at so
	// many bit/s, with restamped PCRs.
	MuxRate int64
	// Live passes the input on untouched while it is surveyed. Otherwise about
	// a second of it is held back, and insertion begins with the first packet.
	Live bool
	// Warn, if set, is told of problems that do not stop the stream.
	Warn func(message string)
}

// Inserter adds data to a running multiplex in place of its null packets. All
// other packets stay as they are and where they are, except the program's PMT
// and an AIT that is merged or replaced. Once insertion has begun, only an
// error of the input itself ends the stream.
type Inserter struct {
	config    InsertConfig
	reader    *Reader
	remux     *remux
	clock     liveClock
	survey    *survey
	nextCheck time.Duration
	host      *Host
	planned   *insertion
	insertion *insertion // planned, once it has begun
	rest      []byte
	err       error
}

// NewInserter surveys the input and plans the insertion. If config.Live is
// set, Read does both, and returns their errors. Too few null packets give a [*RateError].
func NewInserter(input io.Reader, config InsertConfig) (*Inserter, error) {
	if config.MuxRate < 0 || config.MuxRate > MaxRate {
		return nil, fmt.Errorf("a multiplex cannot run at %d bit/s: give 1 to %d", config.MuxRate, int64(MaxRate))
	}
	if config.Plan == nil {
		return nil, errors.New("there is nothing to insert: set InsertConfig.Plan")
	}
	if config.MuxRate > 0 && config.Layer != 0 {
		return nil, errRemuxLayers
	}
	in := &Inserter{config: config, survey: newSurvey(), nextCheck: minSurvey}
	if config.MuxRate > 0 {
		in.remux = newRemux(NewReplay(input, ReplayConfig{}), config.MuxRate, in.warn)
		in.clock.setRate(packetRateOf(config.MuxRate))
		input = in.remux
	}
	if config.Live {
		in.readFrom(input)
		return in, nil
	}
	held := &recordingReader{source: input}
	in.readFrom(held)
	for in.insertion == nil {
		if _, err := in.next(); err != nil && in.insertion == nil {
			return nil, err
		}
	}
	in.readFrom(io.MultiReader(bytes.NewReader(held.bytes), input))
	return in, nil
}

var errRemuxLayers = errors.New("an ISDB-Tb broadcast stream has a fixed rate and frame, and cannot be remultiplexed")

type recordingReader struct {
	source io.Reader
	bytes  []byte
}

func (r *recordingReader) Read(b []byte) (int, error) {
	if len(r.bytes) > maxSurveyBytes {
		return 0, fmt.Errorf("%w, or too few, in its first %d MiB", ErrNoPackets, maxSurveyBytes>>20)
	}
	n, err := r.source.Read(b)
	r.bytes = append(r.bytes, b[:n]...)
	return n, err
}

func (in *Inserter) readFrom(input io.Reader) {
	in.reader = NewReader(input)
	in.reader.keepBadSync = true
}

// Now returns the stream time of the packet read last, counted from the first.
func (in *Inserter) Now() time.Duration { return in.clock.now }

// Inserting reports whether the survey is over and insertion has begun.
func (in *Inserter) Inserting() bool { return in.insertion != nil }

// PacketSize returns the size of the output's packets, once some have been read.
func (in *Inserter) PacketSize() int { return max(in.reader.size, PacketSize) }

// Read yields the multiplex, in whole packets if b holds one. It returns what
// has arrived rather than wait for more.
func (in *Inserter) Read(b []byte) (n int, err error) {
	for n < len(b) && in.err == nil {
		if len(in.rest) == 0 {
			if n > 0 && (!in.reader.Buffered() || len(b)-n < in.reader.size) {
				break
			}
			in.rest, in.err = in.next()
		}
		copied := copy(b[n:], in.rest)
		n, in.rest = n+copied, in.rest[copied:]
	}
	return n, in.err
}

func (in *Inserter) next() ([]byte, error) {
	p, err := in.reader.Next()
	if err != nil {
		if in.insertion == nil && errors.Is(err, io.EOF) {
			if failure := in.endSurvey(true); failure != nil {
				return nil, failure
			}
		}
		return nil, err
	}
	frame := in.reader.Frame()
	if in.insertion != nil {
		in.insertion.edit(p, layerOf(frame), in.clock.advance(p))
		return frame, nil
	}
	if in.config.Live {
		in.clock.advance(p)
	}
	in.survey.observe(p, frame)
	if in.remux != nil {
		in.survey.rate = packetRateOf(in.config.MuxRate)
	}
	if full := in.survey.packets >= maxSurveyPackets; full || in.survey.elapsed() >= in.nextCheck {
		in.nextCheck += surveyStep
		err = in.endSurvey(full)
	}
	return frame, err
}

func (in *Inserter) warn(format string, args ...any) {
	if in.config.Warn != nil {
		in.config.Warn(fmt.Sprintf(format, args...))
	}
}
