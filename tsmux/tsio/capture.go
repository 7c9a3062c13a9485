package tsio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio/internal/pcap"
)

// unwrapFile returns the stream in a capture, and any other file as it is.
func unwrapFile(ctx context.Context, file *os.File) io.ReadSeekCloser {
	start := make([]byte, pcap.MagicSize)
	n, _ := file.ReadAt(start, 0) // reading reports the error
	if !pcap.IsCapture(start[:n]) {
		return file
	}
	return &captureFile{file, newCaptureReader(file, zerolog.Ctx(ctx))}
}

// sniffedPipe is unwrapFile for a pipe or a device.
type sniffedPipe struct {
	*os.File
	ctx    context.Context
	stream io.Reader
}

func (p *sniffedPipe) Read(b []byte) (int, error) {
	if p.stream == nil {
		n, err := io.ReadAtLeast(p.File, b, pcap.MagicSize)
		if n == 0 {
			return 0, err
		}
		p.stream = io.MultiReader(bytes.NewReader(bytes.Clone(b[:n])), p.File)
		if pcap.IsCapture(b[:n]) {
			p.stream = newCaptureReader(p.stream, zerolog.Ctx(p.ctx))
		}
	}
	return p.stream.Read(b)
}

// captureReader yields the first transport stream in a capture: all that went to one host and port.
type captureReader struct {
	datagrams *pcap.Reader
	log       *zerolog.Logger
	to        netip.AddrPort
	warned    bool
	order     reorderer
	unread    []byte
	offset    int64
	err       error
}

func newCaptureReader(source io.Reader, log *zerolog.Logger) *captureReader {
	return &captureReader{datagrams: pcap.NewReader(source), log: log}
}

func (c *captureReader) Read(b []byte) (int, error) {
	// Time stands still, so an RTP gap is given up only behind reorderDepth datagrams, or at the end.
	var now time.Time
	for len(c.unread) == 0 {
		if c.err != nil {
			now = now.Add(reorderTimeout)
		}
		c.unread = c.order.release(now)
		switch {
		case c.unread != nil:
		case c.err != nil:
			return 0, c.err
		default:
			c.unread, c.err = c.next()
		}
	}
	n := copy(b, c.unread)
	c.unread, c.offset = c.unread[n:], c.offset+int64(n)
	return n, nil
}

// next reads a datagram, and returns its packets if they are next in the stream.
func (c *captureReader) next() ([]byte, error) {
	d, err := c.datagrams.Next()
	if errors.Is(err, io.EOF) && !c.to.IsValid() {
		return nil, errors.New("the capture has no transport stream over UDP or RTP")
	} else if err != nil {
		return nil, err
	}
	payload, isRTP := rtpPayload(d.Payload)
	isRTP = isRTP && (d.Partial || isWholePackets(payload))
	if !isRTP {
		payload = d.Payload
	}
	if !c.to.IsValid() && startsPackets(payload, d.Partial) {
		c.to = d.To
	}
	switch {
	case d.To != c.to:
		if !c.warned && startsPackets(payload, d.Partial) {
			c.warned = true
			c.log.Warn().Msgf("reading the capture's stream to %v: for the one to %v, filter it first with tshark -Y or tcpdump", c.to, d.To)
		}
		return nil, nil
	case d.Partial:
		return nil, fmt.Errorf("the capture has only %d bytes of a datagram to %v: capture with tcpdump -s 0, and send datagrams that need no fragments", len(d.Payload), d.To)
	case isRTP:
		isNext := c.order.admit(d.Payload, payload, time.Time{})
		if !isNext {
			return nil, nil
		}
	}
	return payload, nil
}

// startsPackets reports whether a datagram starts with a packet, and the next is where it should be.
func startsPackets(payload []byte, partial bool) bool {
	if len(payload) == 0 || payload[0] != tsmux.SyncByte {
		return false
	}
	for _, size := range [...]int{tsmux.PacketSize, 204} {
		if len(payload) == size || len(payload) > size && payload[size] == tsmux.SyncByte {
			return true
		}
	}
	return partial && len(payload) < tsmux.PacketSize
}

// captureFile can seek in the stream, by reading it again.
type captureFile struct {
	file *os.File
	*captureReader
}

func (f *captureFile) Seek(offset int64, whence int) (int64, error) {
	if whence == io.SeekEnd {
		if _, err := f.Seek(math.MaxInt64, io.SeekStart); err != nil {
			return 0, err
		}
	}
	if whence != io.SeekStart {
		offset += f.offset
	}
	if offset < f.offset {
		if _, err := f.file.Seek(0, io.SeekStart); err != nil {
			return 0, err
		}
		f.captureReader = &captureReader{datagrams: pcap.NewReader(f.file), log: f.log, warned: f.warned}
	}
	_, err := io.Copy(io.Discard, io.LimitReader(f.captureReader, offset-f.offset))
	return f.offset, err
}

func (f *captureFile) Close() error { return f.file.Close() }
