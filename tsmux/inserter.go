package tsmux

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// Addition is what an [Inserter] adds to a program.
type Addition struct {
	// Program is for [Inserter.Set]. Zero means the first.
	Program uint16
	// Components join the PMT, as [JoinComponents] orders them.
	Components []Component
	// Streams take the place of null packets. A Table of AIT sections that has
	// a component is merged with the program's AIT, or replaces it.
	Streams []Stream
	// Revision counts how often the components or the AIT have changed in
	// earlier runs, so that the rewritten tables do not repeat those runs' versions.
	Revision uint8
}

// InsertConfig says how to insert.
type InsertConfig struct {
	// Plan is called once, when the input is known, to say what to add to one program.
	Plan func(*Host) (Addition, error)
	// Start takes the place of Plan, Program and AIT where there are several programs. It is to
	// call [Inserter.Set], and is called again if more input may remove the cause of its error.
	Start func(*Inserter) error
	// KeepPassing passes the input on when insertion cannot start, and tries again each second.
	KeepPassing bool
	// Versions, if set, holds the versions of the rewritten tables, so that they can outlast a restart.
	Versions *TableVersions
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
// other packets stay as they are and where they are, except the programs' PMTs
// and AITs that are merged or replaced. Once insertion has begun, only an
// error of the input itself ends the stream.
type Inserter struct {
	config InsertConfig
	// mutex guards all that follows. Reading releases it while it waits for the input.
	mutex     sync.Mutex
	reader    *Reader
	remux     *remux
	clock     liveClock
	survey    *survey
	insertion *insertion

	surveying, started, inputEnded bool
	nextCheck                      time.Duration
	rest                           []byte
	err                            error
}

// NewInserter surveys the input and plans the insertion. If config.Live is
// set, Read does both, and returns their errors. Too few null packets give a [*RateError].
func NewInserter(input io.Reader, config InsertConfig) (*Inserter, error) {
	if config.MuxRate < 0 || config.MuxRate > MaxRate {
		return nil, fmt.Errorf("a multiplex cannot run at %d bit/s: give 1 to %d", config.MuxRate, int64(MaxRate))
	}
	if config.Plan != nil {
		config.Start = planOneProgram(config)
	} else if config.Start == nil {
		return nil, errors.New("there is nothing to insert: set InsertConfig.Plan")
	}
	if config.MuxRate > 0 && config.Layer != 0 {
		return nil, errRemuxLayers
	}
	in := &Inserter{config: config, survey: newSurvey(), surveying: true, nextCheck: minSurvey}
	in.insertion = newInsertion(in.survey, cmp.Or(config.Versions, new(TableVersions)), in.warn)
	in.mutex.Lock()
	defer in.mutex.Unlock()
	input = unlockedReader{input, &in.mutex}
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
	for in.surveying {
		if _, err := in.next(); err != nil && in.surveying {
			return nil, err
		}
	}
	size := in.reader.size
	in.readFrom(io.MultiReader(bytes.NewReader(held.bytes), input))
	in.reader.size, in.inputEnded = size, false
	return in, nil
}

var errRemuxLayers = errors.New("an ISDB-Tb broadcast stream has a fixed rate and frame, and cannot be remultiplexed")

// unlockedReader releases a mutex for the time of each read.
type unlockedReader struct {
	source io.Reader
	mutex  *sync.Mutex
}

func (r unlockedReader) Read(b []byte) (int, error) {
	r.mutex.Unlock()
	defer r.mutex.Lock()
	return r.source.Read(b)
}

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
func (in *Inserter) Inserting() bool { return in.started }

// PacketSize returns the size of the output's packets, once some have been read.
func (in *Inserter) PacketSize() int { return max(in.reader.size, PacketSize) }

// Read yields the multiplex, in whole packets if b holds one. It returns what
// has arrived rather than wait for more.
func (in *Inserter) Read(b []byte) (n int, err error) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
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
		if in.surveying && errors.Is(err, io.EOF) {
			err = cmp.Or(in.check(true), err)
		}
		return nil, err
	}
	frame, full := in.reader.Frame(), false
	if in.surveying {
		in.observe(p, frame)
		full = in.survey.packets >= maxSurveyPackets
	} else {
		in.insertion.editFrame(p, frame, in.clock.advance(p))
	}
	if !in.started && (full || in.elapsed() >= in.nextCheck) {
		err = in.check(full)
	}
	return frame, err
}

func (in *Inserter) observe(p *Packet, frame []byte) {
	if in.config.Live {
		in.clock.advance(p)
	}
	in.survey.observe(p, frame)
	if in.remux != nil {
		in.survey.rate = packetRateOf(in.config.MuxRate)
	}
}

func (in *Inserter) warn(format string, args ...any) {
	if in.config.Warn != nil {
		in.config.Warn(fmt.Sprintf(format, args...))
	}
}
