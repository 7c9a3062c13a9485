package playout

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	fileWriteSize = 256 << 10
	// Seven packets of any size.
	datagramSize = 7 * 204
)

// send writes a source to an address, for a time if limit is set, and in real time if paced.
func send(ctx context.Context, address string, source tsio.Source, limit time.Duration, paced bool, log zerolog.Logger) error {
	out, err := tsio.Create(address, func(err error) { log.Warn().Msgf("datagrams are being lost: %v", err) })
	if err != nil {
		return StartError{err}
	}
	size := fileWriteSize
	if limit > 0 || tsio.IsNetwork(address) {
		size = datagramSize
	}
	if limit > 0 {
		source = &timeLimit{Source: source, end: limit}
	}
	if paced {
		err = tsio.Play(ctx, out, source)
	} else {
		// Hiding out's other methods makes the copy use this buffer.
		_, err = io.CopyBuffer(struct{ io.Writer }{out}, source, make([]byte, size))
	}
	return errors.Join(err, out.Close())
}

// timeLimit ends a source between two packets, once its time is up.
type timeLimit struct {
	tsio.Source
	end  time.Duration
	read int64
}

func (t *timeLimit) Read(b []byte) (int, error) {
	if t.Now() >= t.end && t.read%int64(t.PacketSize()) == 0 {
		return 0, io.EOF
	}
	n, err := t.Source.Read(b)
	t.read += int64(n)
	return n, err
}

// fastClock runs a source's clock 61 ppm fast. MPEG allows each clock an error of 30 ppm,
// so pacing never falls behind a live input.
type fastClock struct{ tsio.Source }

func (h fastClock) Now() time.Duration { return h.Source.Now() - h.Source.Now()>>14 }

// Open opens an input. If it is live and limit is set, it ends after that time even when it is silent.
func Open(ctx context.Context, address string, limit time.Duration) (*tsio.Input, error) {
	in, err := tsio.Open(ctx, address)
	if err == nil && limit > 0 && in.Live() {
		time.AfterFunc(limit, func() { in.Close() })
	}
	return in, err
}
