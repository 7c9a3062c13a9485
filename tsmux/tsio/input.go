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
	file       *os.File // a regular file, or else
	background *backgroundReader
}

// Open opens a stream address for reading. Once ctx ends or the input is
// closed, Read returns io.EOF, even while a pipe or the network is silent.
func Open(ctx context.Context, address string) (*Input, error) {
	return openInput(ctx, address, false)
}

func openInput(ctx context.Context, address string, batched bool) (*Input, error) {
	in := new(Input)
	in.ctx, in.stop = context.WithCancel(ctx)
	if err := in.open(address, batched); err != nil {
		in.stop()
		return nil, err
	}
	return in, nil
}

func (in *Input) open(address string, batched bool) error {
	if IsNetwork(address) {
		receiver, err := listen(address)
		if err != nil {
			return fmt.Errorf("%s: %w", address, err)
		}
		in.background = startBackgroundReader(in.ctx, networkBacklog, batched, func() (io.ReadCloser, error) { return receiver, nil })
		in.background.closeNow = receiver.Close
		return nil
	}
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
		in.file, err = open()
	default:
		// Opening a named pipe waits for its writer, so that happens in the background too.
		in.background = startBackgroundReader(in.ctx, pipeBacklog, batched, func() (io.ReadCloser, error) { return open() })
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
