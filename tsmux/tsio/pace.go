package tsio

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/oddci/oddci/tsmux"
)

// After a longer stall, catching up would flood the receiver, so the schedule restarts from now.
const maxCatchUp = time.Second

// Source is a stream that knows its own time: a tsmux.Mux, Replay or Inserter.
type Source interface {
	io.Reader
	// Now returns the stream time that reading has reached.
	Now() time.Duration
	// PacketSize returns the size of the packets, once some have been read.
	PacketSize() int
}

// Pacer ties stream time to the wall clock. Every wait is measured from the
// first, so errors do not add up. The zero value is ready to use.
type Pacer struct {
	origin time.Time
	timer  *time.Timer
}

// Wait returns when the stream time at has come, or with an error when ctx ends.
func (p *Pacer) Wait(ctx context.Context, at time.Duration) error {
	early := time.Until(p.origin.Add(at))
	if p.origin.IsZero() || early < -maxCatchUp {
		p.origin, early = time.Now().Add(-at), 0
	}
	if early <= 0 {
		return ctx.Err()
	}
	if p.timer == nil {
		p.timer = time.NewTimer(early)
	} else {
		p.timer.Reset(early)
	}
	select {
	case <-p.timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// paced returns a reader that yields source in real time, up to seven packets
// at once. It returns io.EOF when source or ctx ends.
func paced(ctx context.Context, source Source) io.Reader {
	return &pacedReader{ctx: ctx, source: source}
}

type pacedReader struct {
	ctx    context.Context
	source Source
	pacer  Pacer
	buffer [maxPayload]byte
	unread []byte
	err    error
}

func (r *pacedReader) Read(b []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.unread, r.err = readDatagram(r.source, r.buffer[:])
		if err := r.pacer.Wait(r.ctx, r.source.Now()); err != nil {
			r.unread, r.err = nil, io.EOF
		}
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(b, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// readDatagram reads seven packets, or what is left.
func readDatagram(source Source, buffer []byte) ([]byte, error) {
	// The packet size is known only after the first packet.
	n, err := io.ReadFull(source, buffer[:tsmux.PacketSize])
	if err == nil {
		var more int
		more, err = io.ReadFull(source, buffer[n:packetsPerDatagram*source.PacketSize()])
		n += more
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return buffer[:n], err
}

// Play writes source to w in real time, seven packets per write, until source
// or ctx ends. Neither is an error.
func Play(ctx context.Context, w io.Writer, source Source) error {
	// Hiding w's other methods keeps io.Copy from choosing the size of the writes.
	_, err := io.Copy(struct{ io.Writer }{w}, paced(ctx, source))
	return err
}
