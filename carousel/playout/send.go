package playout

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	fileWriteSize = 256 << 10
	// Seven packets of any size.
	datagramSize = 7 * 204
)

// send opens the addresses, and transmits to them. The failure of one ends all.
func send(ctx context.Context, addresses []string, source tsio.Source, limit time.Duration, paced bool, log zerolog.Logger) (err error) {
	var writers []io.Writer
	for _, address := range addresses {
		out, failure := tsio.Create(address, func(err error) { log.Warn().Msgf("datagrams are being lost: %v", err) })
		if failure != nil {
			return unlessTransient(failure)
		}
		defer func() { err = errors.Join(err, out.Close()) }()
		writers = append(writers, out)
	}
	return transmit(ctx, io.MultiWriter(writers...), source, limit, paced, slices.ContainsFunc(addresses, tsio.IsNetwork))
}

// transmit writes a source, for a time if limit is set, and in real time if paced.
func transmit(ctx context.Context, out io.Writer, source tsio.Source, limit time.Duration, paced, inDatagrams bool) error {
	size := fileWriteSize
	if limit > 0 || inDatagrams {
		size = datagramSize
	}
	if limit > 0 {
		source = &timeLimit{Source: source, end: limit}
	}
	if paced {
		return tsio.Play(ctx, out, source)
	}
	// Hiding out's other methods makes the copy use this buffer.
	_, err := io.CopyBuffer(struct{ io.Writer }{out}, source, make([]byte, size))
	return err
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

// hurriedClock stands still during the reads for which hurry returns true.
type hurriedClock struct {
	tsio.Source
	hurry   func() bool
	skipped time.Duration
}

func (h *hurriedClock) Read(b []byte) (int, error) {
	before := h.Source.Now()
	n, err := h.Source.Read(b)
	if h.hurry() {
		h.skipped += h.Source.Now() - before
	}
	return n, err
}

func (h *hurriedClock) Now() time.Duration { return h.Source.Now() - h.skipped }

// Open opens an input. If it is live and limit is set, it ends after that time even when it is silent.
func Open(ctx context.Context, address string, limit time.Duration) (*tsio.Input, error) {
	in, err := tsio.Open(ctx, address)
	if err == nil && limit > 0 && in.Live() {
		time.AfterFunc(limit, func() { in.Close() })
	}
	return in, err
}
