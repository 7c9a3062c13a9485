package tsio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// Input is an open stream address. Give it to a tsmux.Reader.
type Input struct {
	ctx        context.Context
	stop       context.CancelFunc
	file       io.ReadSeekCloser // a regular file, or else
	background *backgroundReader
}

// Open opens a stream address for reading. Once ctx ends or the input is
// closed, Read returns io.EOF, even while a pipe or the network is silent.
func Open(ctx context.Context, address string) (*Input, error) {
	return openInput(ctx, address, TuneConfig{})
}

func newInput(ctx context.Context) *Input {
	ctx, stop := context.WithCancel(ctx)
	return &Input{ctx: ctx, stop: stop}
}

func openInput(ctx context.Context, address string, config TuneConfig) (*Input, error) {
	in := newInput(ctx)
	if err := in.open(address, config); err != nil {
		in.stop()
		return nil, err
	}
	return in, nil
}

func (in *Input) open(address string, config TuneConfig) error {
	if !IsNetwork(address) {
		return in.openPath(address, config)
	}
	source, err := openNetwork(in.ctx, address, config)
	if err != nil {
		return fmt.Errorf("%s: %w", Redact(address), err)
	}
	in.readInBackground(source, networkBacklog, config)
	return nil
}

func (in *Input) readInBackground(source io.ReadCloser, backlog int, config TuneConfig) {
	in.background = startBackgroundReader(in.ctx, backlog, config.Lazy, func() (io.ReadCloser, error) { return source, nil })
	in.background.closeNow = source.Close
}

func openNetwork(ctx context.Context, address string, config TuneConfig) (io.ReadCloser, error) {
	if isHTTP(address) {
		source, err := newHTTPSource(address, config.ApplicationType)
		if err != nil {
			return nil, err
		}
		return &linkReader{ctx: ctx, name: Redact(address), connect: source.connect}, nil
	}
	open := registered[schemeOf(address)]
	if open == nil {
		return listen(address)
	}
	link, err := open(address)
	if err != nil {
		return nil, err
	}
	connect := func(ctx context.Context) (io.ReadCloser, error) { return link.Connect(ctx) }
	return &linkReader{ctx: ctx, name: Redact(address), connect: connect, link: link}, nil
}

func (in *Input) openPath(address string, config TuneConfig) error {
	stat, open := os.Stdin.Stat, func() (*os.File, error) { return os.Stdin, nil }
	if address != Stdio {
		stat = func() (os.FileInfo, error) { return os.Stat(address) }
		open = func() (*os.File, error) { return os.Open(address) }
	}
	info, err := stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = fmt.Errorf("%s is a directory, not a transport stream", address)
	case info.Mode().IsRegular():
		var file *os.File
		if file, err = open(); err == nil {
			in.file = unwrapFile(in.ctx, file)
		}
	case info.Mode()&os.ModeCharDevice != 0 && isDemux(address):
		return in.openDemux(address, config, func() (demuxDevice, error) { return openDemuxDevice(address) })
	default:
		// Opening a named pipe waits for its writer, so that happens in the background too.
		in.background = startBackgroundReader(in.ctx, pipeBacklog, config.Lazy, func() (io.ReadCloser, error) {
			pipe, err := open()
			if err != nil {
				return nil, err
			}
			return &sniffedPipe{ctx: in.ctx, File: pipe}, nil
		})
	}
	return err
}

// Live reports whether the input is a pipe, a device or the network, and not a regular file.
func (in *Input) Live() bool { return in.file == nil }

func (in *Input) Read(b []byte) (int, error) {
	switch {
	case in.ctx.Err() != nil:
		return 0, io.EOF
	case in.Live():
		return in.background.read(in.ctx, b)
	}
	return in.file.Read(b)
}

// Seek implements [io.Seeker] for a regular file.
func (in *Input) Seek(offset int64, whence int) (int64, error) {
	if in.Live() {
		return 0, errors.New("the input is live")
	}
	if in.ctx.Err() != nil {
		return 0, io.EOF
	}
	return in.file.Seek(offset, whence)
}

// Close releases the input.
func (in *Input) Close() error {
	in.stop()
	if !in.Live() {
		return in.file.Close()
	}
	if in.background.closeNow != nil {
		// The background reader closes the socket too, but that may be too late to reuse the port.
		_ = in.background.closeNow()
	}
	return nil
}
