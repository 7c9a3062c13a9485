package monitor

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	// A live input that has ended is opened again at this interval.
	reopenDelay = 250 * time.Millisecond
	maxBurst    = 256
)

func (m *Monitor) watchLive(in *input) {
	ctx, stop := context.WithCancel(m.ctx)
	defer stop()
	if m.config.For > 0 {
		defer time.AfterFunc(m.config.For, stop).Stop()
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() {
		defer stop()
		m.readLive(ctx, in)
	})
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			m.locked(in, in.tick)
		}
	}
}

// locked calls a watcher with the present time.
func (m *Monitor) locked(in *input, call func(at time.Duration)) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	call(time.Since(m.started))
}

// readLive opens the input again whenever it ends or fails, unless it is standard input.
func (m *Monitor) readLive(ctx context.Context, in *input) {
	for err := m.read(ctx, in); ctx.Err() == nil; err = m.reopen(ctx, in) {
		cause := "the input has ended"
		if !errors.Is(err, io.EOF) {
			cause = err.Error()
		}
		m.locked(in, func(at time.Duration) { in.lose(cause, at) })
		if in.address == tsio.Stdio {
			break
		}
	}
	m.locked(in, in.flush)
}

func (m *Monitor) reopen(ctx context.Context, in *input) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(reopenDelay):
	}
	stream, err := tsio.Open(m.ctx, in.address)
	if err != nil {
		return err
	}
	if !stream.Live() {
		stream.Close()
		return errors.New("it has become a regular file")
	}
	in.stream = stream
	return m.read(ctx, in)
}

// read passes packets to the watcher until the stream ends, and closes it.
func (m *Monitor) read(ctx context.Context, in *input) error {
	stream := in.stream
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	reader, before := tsmux.NewReader(stream), in.framing
	var burst []tsmux.Packet // that one read has brought, so that they share a lock and a time
	for {
		p, err := reader.Next()
		if err == nil {
			burst = append(burst, *p)
		}
		if err == nil && reader.Buffered() && len(burst) < maxBurst {
			continue
		}
		m.locked(in, func(at time.Duration) {
			in.framing = sum(before, reader.Stats())
			for i := range burst {
				in.receive(&burst[i], at)
			}
		})
		if err != nil {
			return err
		}
		burst = burst[:0]
	}
}

func sum(a, b tsmux.ReaderStats) tsmux.ReaderStats {
	return tsmux.ReaderStats{Packets: a.Packets + b.Packets, BadSyncBytes: a.BadSyncBytes + b.BadSyncBytes, SyncLosses: a.SyncLosses + b.SyncLosses}
}
