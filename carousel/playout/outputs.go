package playout

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	backlog      = 4096 // writes of seven packets: a second at 40 Mbit/s
	flushTimeout = time.Second
	reopenAfter  = time.Second
)

// Outputs gives each output the stream, and waits for none.
type Outputs []*Output

func (f Outputs) Write(packets []byte) (int, error) {
	shared := bytes.Clone(packets)
	for _, o := range f {
		select {
		case o.queue <- shared:
		default:
			o.log.Warn().Msg("an output does not keep up, and loses packets")
		}
	}
	return len(packets), nil
}

// Output is one channel. Whatever befalls it, the others go on.
type Output struct {
	failed     atomic.Pointer[error]
	queue      chan []byte
	stop, done chan struct{}
	log        zerolog.Logger
}

// OpenOutputs opens addresses in the background. All but files are opened again after a failure.
func OpenOutputs(addresses []string, log zerolog.Logger) Outputs {
	outputs := Outputs{}
	for _, address := range addresses {
		// A file would lose what it has if it were opened again.
		info, _ := os.Stat(address)
		reopens := tsio.IsNetwork(address) || info != nil && !info.Mode().IsRegular()
		lost := func(err error) { log.Warn().Str("to", tsio.Redact(address)).Err(err).Msg("datagrams are being lost") }
		outputs = append(outputs, NewOutput(tsio.Redact(address), func() (io.WriteCloser, error) { return tsio.Create(address, lost) }, reopens, log))
	}
	return outputs
}

// NewOutput starts an output that open opens.
func NewOutput(name string, open func() (io.WriteCloser, error), reopens bool, log zerolog.Logger) *Output {
	log = log.With().Str("to", name).Logger()
	rarely := func() zerolog.Logger { return log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}) }
	o := &Output{queue: make(chan []byte, backlog), stop: make(chan struct{}), done: make(chan struct{}), log: rarely()}
	go func() {
		defer close(o.done)
		failures := rarely()
		for again := false; !again || reopens; again = true {
			err := o.send(open, again)
			if err == nil {
				return
			}
			o.failed.Store(new(fmt.Errorf("the output %s has failed: %w", name, err)))
			failures.Error().Err(err).Bool("retrying", reopens).Msg("an output has failed; the others go on")
			if !o.discard(time.After(reopenAfter)) {
				return
			}
		}
		o.discard(nil)
	}()
	return o
}

// send returns nil only when the output is closed.
func (o *Output) send(open func() (io.WriteCloser, error), skipBacklog bool) error {
	out, err := open()
	if err != nil {
		return err
	}
	defer out.Close()
	for skipBacklog && len(o.queue) > 0 { // it waited for a reader, who wants the present
		<-o.queue
	}
	for {
		var packets []byte
		select {
		case packets = <-o.queue:
		case <-o.stop:
			if len(o.queue) == 0 {
				return nil
			}
			packets = <-o.queue
		}
		if _, err := out.Write(packets); err != nil {
			return err
		}
		o.failed.Store(nil)
	}
}

// discard drops packets until the time is up, and reports whether the output is still wanted.
func (o *Output) discard(until <-chan time.Time) bool {
	for {
		select {
		case <-o.queue:
		case <-until:
			return true
		case <-o.stop:
			return false
		}
	}
}

// Close does not wait long for a pipe that nobody reads.
func (o *Output) Close() {
	close(o.stop)
	select {
	case <-o.done:
	case <-time.After(flushTimeout):
	}
}

// Close closes each output.
func (f Outputs) Close() {
	for _, o := range f {
		o.Close()
	}
}

func (f Outputs) failure() (err error) {
	for _, o := range f {
		if failed := o.failed.Load(); failed != nil {
			err = errors.Join(err, *failed)
		}
	}
	return err
}
