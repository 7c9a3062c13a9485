package tsmux

import (
	"errors"
	"fmt"
	"io"
	"time"
)

var (
	// ErrNoPackets means that the input ended without a single packet.
	ErrNoPackets = errors.New("the input holds no transport stream packets")
	// ErrNoClock means that a stream cannot be timed.
	ErrNoClock = errors.New("the stream has no PCR from which to tell its rate")
)

// ReplayConfig says how to go through a recording.
type ReplayConfig struct {
	// Rate, if set, spaces the packets evenly at so many bit/s, whatever the PCRs say.
	Rate int64
	// Loop starts over at the end, with counters, PCRs and unscrambled PTS and
	// DTS running on. The input must then be an [io.Seeker].
	Loop bool
}

// Replay reads a stream and times each packet by interpolating between the PCRs around it,
// so it reads one PCR ahead.
type Replay struct {
	config ReplayConfig
	input  io.Reader
	reader *Reader
	meter  pcrMeter
	rate   packetRate
	splice *splice
	err    error

	batch []byte // packets up to and including a PCR
	size  int
	taken int
	step  stepper
	now   PCR // of the packet taken last
	rest  []byte
}

// NewReplay returns a replay of input.
func NewReplay(input io.Reader, config ReplayConfig) *Replay {
	r := &Replay{config: config, input: input, reader: NewReader(input)}
	if config.Rate > 0 {
		r.rate = packetRateOf(config.Rate)
		r.step = newStepper(int64(r.rate.ticks), r.rate.packets)
	}
	if config.Loop {
		r.splice = new(splice)
	}
	return r
}

// Next returns the next packet, which is valid until the next call, or io.EOF at the end.
func (r *Replay) Next() (*Packet, error) {
	if r.taken == len(r.batch) {
		r.refill()
	}
	if len(r.batch) == 0 {
		return nil, r.err
	}
	r.taken += r.size
	r.now += PCR(r.step.next())
	return (*Packet)(r.batch[r.taken-r.size:]), nil
}

// Now returns the stream time of the packet read last. Without a clock it stands still.
func (r *Replay) Now() time.Duration { return r.now.Duration() }

// clocked reports whether the packets so far could be timed.
func (r *Replay) clocked() bool { return r.rate.known() }

// Stats returns what the input has held so far or, in a loop, in the present pass.
func (r *Replay) Stats() ReaderStats { return r.reader.Stats() }

// PacketSize returns the size of the packets that Read yields: 204 if the input has trailers, else 188.
func (r *Replay) PacketSize() int { return max(r.size, PacketSize) }

// Read yields the packets as bytes. It fails with [ErrNoClock] if they cannot
// be timed. A first read of no bytes is enough to find that out.
func (r *Replay) Read(b []byte) (n int, err error) {
	for n < len(b) || r.size == 0 {
		if len(r.rest) == 0 {
			if _, err := r.Next(); err != nil {
				return n, err
			}
			if !r.clocked() {
				return n, ErrNoClock
			}
			r.rest = r.batch[r.taken-r.size : r.taken]
		}
		copied := copy(b[n:], r.rest)
		n, r.rest = n+copied, r.rest[copied:]
	}
	return n, nil
}

// refill reads up to and including the next PCR. The batch stays empty at the end.
func (r *Replay) refill() {
	r.batch, r.taken = r.batch[:0], 0
	for count := 0; count < maxPacketsWithoutPCR && r.err == nil; count++ {
		p := r.read()
		if p == nil {
			break
		}
		if r.splice != nil {
			r.splice.restampFrame(p, r.reader.Frame())
		}
		r.addToBatch(p)
		step, isClock := r.meter.observe(p)
		if step.known() && r.config.Rate == 0 {
			r.rate = step
		}
		if r.rate.known() && (isClock || r.config.Rate > 0) {
			break
		}
	}
	if r.config.Rate == 0 && r.rate.known() {
		r.step = newStepper(int64(r.rate.ticks), r.rate.packets)
	}
	if !r.rate.known() {
		r.step = newStepper(0, 1)
	}
}

// addToBatch adds p to the batch, at the size of the stream's first packet.
func (r *Replay) addToBatch(p *Packet) {
	frame := r.reader.Frame()
	if r.size == 0 {
		r.size = PacketSize
		if len(frame) == sizeWithTrailer {
			r.size = sizeWithTrailer
		}
	}
	if len(frame) == r.size {
		r.batch = append(r.batch, frame...)
	} else {
		r.batch = append(append(r.batch, p[:]...), nullPacket[headerSize:headerSize+r.size-PacketSize]...)
	}
}

// read returns the input's next packet, or sets r.err.
func (r *Replay) read() *Packet {
	p, err := r.reader.Next()
	if errors.Is(err, io.EOF) && r.reader.Stats().Packets == 0 {
		err = ErrNoPackets
	}
	if errors.Is(err, io.EOF) && r.config.Loop {
		err = r.rewind()
		if err == nil {
			return r.read()
		}
	}
	r.err = err
	return p
}

func (r *Replay) rewind() error {
	seeker, ok := r.input.(io.Seeker)
	if !ok {
		return errors.New("only a file can be looped")
	}
	if _, err := seeker.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("only a file can be looped: %w", err)
	}
	if !r.rate.known() {
		return ErrNoClock
	}
	r.splice.startOver(r.meter, r.rate)
	*r.reader = Reader{source: r.input, buffer: r.reader.buffer}
	return nil
}
