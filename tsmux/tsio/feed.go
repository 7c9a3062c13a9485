package tsio

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"syscall"
	"time"
)

const (
	maxDatagram = 64 << 10
	// A socket drops what it cannot hold, and a pipe only makes its writer wait.
	networkBacklog = 32 << 20
	pipeBacklog    = 2 << 20
)

// feed drains a live source in the background, so that a busy reader loses
// nothing and a silent source never blocks a reader that wants to stop.
type feed struct {
	mutex   sync.Mutex
	backlog bytes.Buffer
	err     error
	doze    bool

	filled, drained chan struct{}
	closeNow        func() error
}

func startFeed(ctx context.Context, limit int, doze bool, open func() (io.ReadCloser, error)) *feed {
	f := &feed{doze: doze, filled: make(chan struct{}, 1), drained: make(chan struct{}, 1)}
	go func() {
		source, err := open()
		if err != nil {
			f.add(nil, err)
			return
		}
		context.AfterFunc(ctx, func() { source.Close() })
		var reader io.Reader = source
		if doze {
			reader = &dozer{Reader: source}
		}
		f.drain(ctx, reader, limit)
	}()
	return f
}

func (f *feed) drain(ctx context.Context, source io.Reader, limit int) {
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
		for held > limit && await(ctx, f.drained) {
			held = f.add(nil, nil)
		}
	}
}

func (f *feed) add(data []byte, err error) (held int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.backlog.Write(data)
	f.err = err
	signal(f.filled)
	return f.backlog.Len()
}

func (f *feed) read(ctx context.Context, b []byte) (int, error) {
	for {
		f.mutex.Lock()
		n, _ := f.backlog.Read(b)
		err := f.err
		f.mutex.Unlock()
		switch {
		case n > 0 || len(b) == 0:
			signal(f.drained)
			return n, nil
		case err != nil && ctx.Err() == nil:
			return 0, err
		case !await(ctx, f.filled):
			return 0, io.EOF
		case f.doze:
			time.Sleep(burst)
		}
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
