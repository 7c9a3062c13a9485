package tsio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 4 * time.Second
	// An output waits this long for its peer, so that one that is ready gets the stream's start.
	firstConnection = 500 * time.Millisecond
)

// Link is a transport with connections, such as SRT. Inputs and outputs connect again
// whenever one breaks. No error of a Link may hold a secret of its address.
type Link interface {
	// Connect returns the next connection, or an error when ctx ends. Each write to it is one message.
	Connect(ctx context.Context) (io.ReadWriteCloser, error)
	// MaxPayload returns the most bytes in a message, or 0 for seven packets.
	MaxPayload() int
	Close() error
}

// RefusedError marks an answer that will stay the same, such as that a password is wrong. It ends
// an input that has never been connected. Any other keeps trying, since its peer may be restarting.
type RefusedError struct{ Err error }

func (e RefusedError) Error() string { return e.Err.Error() }

func (e RefusedError) Unwrap() error { return e.Err }

var registered = map[string]func(address string) (Link, error){}

// Register adds a scheme, in lower case, to [Open], [Tune] and [Create]. Call it from an init
// function. So a program links only the transports that it imports.
func Register(scheme string, open func(address string) (Link, error)) { registered[scheme] = open }

// A connection returns these to its linkReader.
var (
	errFinished  = errors.New("the stream is complete")
	errReconnect = errors.New("the connection must be made anew")
)

// outage paces the attempts to connect, and tells which failures are worth a warning.
type outage struct {
	causes []string // that have been reported
	wait   time.Duration
}

// isNews reports whether err has a cause that is new in this outage, up to a few.
func (o *outage) isNews(err error) bool {
	const maxCauses = 8
	if socket, ok := errors.AsType[*net.OpError](err); ok {
		err = socket.Err // without the local port, which differs each time
	}
	news := len(o.causes) < maxCauses && !slices.Contains(o.causes, err.Error())
	if news {
		o.causes = append(o.causes, err.Error())
	}
	return news
}

func (o *outage) pause(ctx context.Context) {
	o.wait = min(max(2*o.wait, firstRetry), lastRetry)
	sleep(ctx, o.wait)
}

// linkReader reads one connection after another.
type linkReader struct {
	ctx     context.Context
	name    string
	connect func(context.Context) (io.ReadCloser, error)
	link    io.Closer // may be nil

	conn     io.ReadCloser
	release  func() bool // stops conn from being closed when ctx ends
	outage   outage
	received bool
}

func (r *linkReader) Read(b []byte) (int, error) {
	for r.ctx.Err() == nil {
		n, err := r.readConnection(b)
		_, refused := errors.AsType[RefusedError](err)
		switch {
		case n > 0:
			if r.outage.causes != nil {
				zerolog.Ctx(r.ctx).Info().Msgf("%s is connected", r.name)
			}
			r.received, r.outage = true, outage{}
			return n, nil
		case err == nil || errors.Is(err, errReconnect) || r.ctx.Err() != nil:
		case errors.Is(err, errFinished):
			return 0, io.EOF
		case refused && !r.received:
			return 0, fmt.Errorf("%s: %w", r.name, err)
		default:
			if r.outage.isNews(err) {
				zerolog.Ctx(r.ctx).Warn().Msgf("%s: %v; trying again", r.name, explainEOF(err))
			}
			r.outage.pause(r.ctx)
		}
	}
	return 0, io.EOF
}

func (r *linkReader) use(conn io.ReadCloser) {
	r.conn, r.release = conn, context.AfterFunc(r.ctx, func() { conn.Close() })
}

// readConnection connects if need be. An error that comes with data is left for the next read to find.
func (r *linkReader) readConnection(b []byte) (int, error) {
	if r.conn == nil {
		conn, err := r.connect(r.ctx)
		if err != nil {
			return 0, err
		}
		r.use(conn)
	}
	n, err := r.conn.Read(b)
	if n == 0 && err != nil {
		if r.release() {
			r.conn.Close()
		}
		r.conn = nil
	}
	return n, err
}

// Close frees the link. The connection ends with the context.
func (r *linkReader) Close() error {
	if r.link == nil {
		return nil
	}
	return r.link.Close()
}

func explainEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection has ended")
	}
	return err
}

// linkWriter connects in the background, and drops what is written while it has no peer.
type linkWriter struct {
	link Link
	stop context.CancelFunc
	done chan struct{}

	mutex  sync.Mutex
	conn   io.WriteCloser // nil without a peer
	broken chan error
}

func startLinkWriter(link Link, warn func(error)) *linkWriter {
	ctx, stop := context.WithCancel(context.Background())
	w := &linkWriter{link: link, stop: stop, done: make(chan struct{}), broken: make(chan error, 1)}
	connected := make(chan struct{}, 1)
	go func() {
		defer close(w.done)
		var o outage
		for ctx.Err() == nil {
			conn, err := link.Connect(ctx)
			if err == nil {
				o = outage{}
				err = w.use(ctx, conn, connected)
			}
			if ctx.Err() == nil && o.isNews(err) {
				warn(explainEOF(err))
			}
			o.pause(ctx)
		}
	}()
	select {
	case <-connected:
	case <-time.After(firstConnection):
	}
	return w
}

// use lets Write have a connection until that breaks or ctx ends.
func (w *linkWriter) use(ctx context.Context, conn io.WriteCloser, connected chan<- struct{}) error {
	defer conn.Close()
	w.mutex.Lock()
	w.conn = conn
	w.mutex.Unlock()
	signal(connected)
	select {
	case err := <-w.broken:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *linkWriter) Write(b []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	size := datagramSize(b, w.link.MaxPayload())
	for sent := 0; sent < len(b) && w.conn != nil; sent += size {
		if _, err := w.conn.Write(b[sent:min(sent+size, len(b))]); err != nil {
			w.conn = nil
			w.broken <- err
		}
	}
	return len(b), nil
}

func (w *linkWriter) Close() error {
	w.stop()
	<-w.done
	return w.link.Close()
}
