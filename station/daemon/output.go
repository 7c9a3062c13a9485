package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	backlog      = 4096 // writes of seven packets: a second at 40 Mbit/s
	flushTimeout = time.Second
)

// checkStreams refuses addresses that cannot be right, and touches no file.
func checkStreams(from string, to []string) error {
	source, err := os.Stat(from)
	if from != "" && from != tsio.Stdio && !tsio.IsNetwork(from) && err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	for i, address := range to {
		if slices.Contains(to[:i], address) {
			return fmt.Errorf("--to names %s twice", address)
		}
		target, _ := os.Stat(address)
		if address == from && from != tsio.Stdio || os.SameFile(source, target) {
			return fmt.Errorf("--to %s is also --from: send the result elsewhere", address)
		}
		if err := checkOutput(address, target); err != nil {
			return fmt.Errorf("--to: %w", err)
		}
	}
	return nil
}

func checkOutput(address string, existing fs.FileInfo) error {
	if existing != nil && existing.IsDir() {
		return fmt.Errorf("%s is a directory: name a file, or an address such as udp://239.1.1.1:1234", address)
	}
	if !tsio.IsNetwork(address) {
		_, err := os.Stat(filepath.Dir(address))
		return err
	}
	out, err := tsio.Create(address, nil)
	if _, unresolved := errors.AsType[*net.DNSError](err); unresolved {
		return nil // it may resolve later
	} else if err != nil {
		return err
	}
	return out.Close()
}

// fanOut gives each output the stream, and waits for none.
type fanOut []*output

func (f fanOut) Write(packets []byte) (int, error) {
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

// output is one channel. Whatever befalls it, the others go on.
type output struct {
	queue      chan []byte
	stop, done chan struct{}
	log        zerolog.Logger
}

func openOutputs(addresses []string, log zerolog.Logger) []*output {
	outputs := []*output{}
	for _, address := range addresses {
		// A file would lose what it has if it were opened again.
		info, _ := os.Stat(address)
		reopens := tsio.IsNetwork(address) || info != nil && !info.Mode().IsRegular()
		lost := func(err error) { log.Warn().Str("to", address).Err(err).Msg("datagrams are being lost") }
		outputs = append(outputs, newOutput(address, func() (io.WriteCloser, error) { return tsio.Create(address, lost) }, reopens, log))
	}
	return outputs
}

func newOutput(name string, open func() (io.WriteCloser, error), reopens bool, log zerolog.Logger) *output {
	log = log.With().Str("to", name).Logger()
	rarely := func() zerolog.Logger { return log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}) }
	o := &output{queue: make(chan []byte, backlog), stop: make(chan struct{}), done: make(chan struct{}), log: rarely()}
	go func() {
		defer close(o.done)
		failures := rarely()
		for again := false; !again || reopens; again = true {
			err := o.send(open, again)
			if err == nil {
				return
			}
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
func (o *output) send(open func() (io.WriteCloser, error), skipBacklog bool) error {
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
			return nil
		}
		if _, err := out.Write(packets); err != nil {
			return err
		}
	}
}

// discard drops packets until the time is up, and reports whether the output is still wanted.
func (o *output) discard(until <-chan time.Time) bool {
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

// close does not wait long for a pipe that nobody reads.
func (o *output) close() {
	close(o.stop)
	select {
	case <-o.done:
	case <-time.After(flushTimeout):
	}
}

func closeOutputs(outputs []*output) {
	for _, o := range outputs {
		o.close()
	}
}
