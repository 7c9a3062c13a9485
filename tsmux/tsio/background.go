package tsio

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"
)

const (
	maxDatagram = 64 << 10
	// A socket drops what it cannot hold, and a pipe only makes its writer wait.
	networkBacklog = 32 << 20
	pipeBacklog    = 2 << 20
	// A lazy reader that has caught up keeps no larger buffer than this.
	idleBacklog = 128 << 10

	silentAfter = 5 * time.Second
)

// backgroundReader reads a live source into a buffer in the background. A busy consumer then loses
// nothing, and a silent source never blocks a consumer that wants to stop.
type backgroundReader struct {
	mutex   sync.Mutex
	backlog bytes.Buffer
	err     error
	batched bool
	heard   bool // something has come since logSilence looked

	filled, drained chan struct{}
	closeNow        func() error
}

func startBackgroundReader(ctx context.Context, limit int, batched bool, open func() (io.ReadCloser, error)) *backgroundReader {
	f := &backgroundReader{batched: batched, filled: make(chan struct{}, 1), drained: make(chan struct{}, 1)}
	go func() {
		source, err := open()
		if err != nil {
			f.add(nil, err)
			return
		}
		context.AfterFunc(ctx, func() { source.Close() })
		var reader io.Reader = source
		if batched {
			reader = &batchReader{Reader: source}
		}
		f.drain(ctx, reader, limit)
	}()
	return f
}

func (f *backgroundReader) drain(ctx context.Context, source io.Reader, limit int) {
	chunk := make([]byte, maxDatagram)
	for ctx.Err() == nil {
		n, err := source.Read(chunk)
		if errors.Is(err, syscall.EOVERFLOW) {
			// A DVB device reports lost packets this way, and then goes on.
			continue
		}
		held := f.add(chunk[:n], err)
		if err != nil {
			return
		}
		for held > limit && ctx.Err() == nil {
			await(ctx, f.drained)
			held = f.add(nil, nil)
		}
	}
}

func (f *backgroundReader) add(data []byte, err error) (held int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.backlog.Write(data)
	f.err, f.heard = err, f.heard || len(data) > 0
	signal(f.filled)
	return f.backlog.Len()
}

func (f *backgroundReader) read(ctx context.Context, b []byte) (int, error) {
	for {
		f.mutex.Lock()
		n, _ := f.backlog.Read(b)
		if f.batched && f.backlog.Len() == 0 && f.backlog.Cap() > idleBacklog {
			f.backlog = bytes.Buffer{}
		}
		err := f.err
		f.mutex.Unlock()
		switch {
		case n > 0 || len(b) == 0:
			signal(f.drained)
			return n, nil
		case err != nil && ctx.Err() == nil:
			return 0, err
		}
		filled := await(ctx, f.filled)
		if !filled {
			return 0, io.EOF
		}
		if f.batched {
			time.Sleep(batchWait)
		}
	}
}

// logSilence logs each silence once, and its end, until ctx or the source ends.
func (f *backgroundReader) logSilence(ctx context.Context, name string) {
	for silent := false; sleep(ctx, silentAfter); {
		f.mutex.Lock()
		heard, ended := f.heard || f.backlog.Len() > 0, f.err != nil
		f.heard = false
		f.mutex.Unlock()
		switch {
		case ended:
			return
		case !heard && !silent:
			zerolog.Ctx(ctx).Warn().Msgf("the tuner %s is silent: check that it is tuned, and has a signal", name)
		case heard && silent:
			zerolog.Ctx(ctx).Info().Msgf("the tuner %s is heard again", name)
		}
		silent = !heard
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func signal(event chan<- struct{}) {
	select {
	case event <- struct{}{}:
	default:
	}
}

func await(ctx context.Context, event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
		return false
	}
}
