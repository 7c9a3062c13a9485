// Package pcap reads the UDP datagrams of a capture in the pcap or pcapng format.
// It is small enough for a box's agent, which a general packet decoder is not.
package pcap

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// MagicSize is how many bytes [IsCapture] needs.
const MagicSize = 4

const (
	magicMicro, magicNano = 0xA1B2C3D4, 0xA1B23C4D
	magicByteOrder        = 0x1A2B3C4D

	blockSection, blockInterface, blockSimple, blockEnhanced = 0x0A0D0D0A, 1, 3, 6

	maxRecord     = 1 << 20
	maxInterfaces = 1 << 16
)

var errDamaged = errors.New("the capture is damaged: keep its good part with editcap")

func byteOrder(b []byte, magics ...uint32) binary.ByteOrder {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, magic := range magics {
			if len(b) >= MagicSize && order.Uint32(b) == magic {
				return order
			}
		}
	}
	return nil
}

// IsCapture reports whether a file that starts so is a capture.
func IsCapture(start []byte) bool {
	return byteOrder(start, magicMicro, magicNano, blockSection) != nil
}

// Reader reads a capture. One that is cut short just ends.
type Reader struct {
	source *bufio.Reader
	order  binary.ByteOrder // nil before the file's header
	blocks bool             // it is pcapng
	links  []uint16         // the link type of each interface
	buffer []byte
}

// NewReader returns a reader that does its own buffering.
func NewReader(source io.Reader) *Reader { return &Reader{source: bufio.NewReaderSize(source, 64<<10)} }

// Next returns the next UDP datagram, which is valid until the next call, or io.EOF at the end.
func (r *Reader) Next() (Datagram, error) {
	for {
		link, frame, err := r.nextFrame()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = io.EOF
		}
		if err != nil {
			return Datagram{}, err
		}
		if d, ok := parseFrame(link, frame); ok {
			return d, nil
		}
	}
}

func (r *Reader) read(n uint32) ([]byte, error) {
	if n > maxRecord {
		return nil, fmt.Errorf("a record claims %d bytes: %w", n, errDamaged)
	}
	if int(n) > cap(r.buffer) {
		r.buffer = make([]byte, n)
	}
	_, err := io.ReadFull(r.source, r.buffer[:n])
	return r.buffer[:n], err
}

// nextFrame reads a record or a block. The frame is nil if that holds none. A pcap file is
//
//	magic:32 version:32 unused:64 snap_length:32 link_type:32
//	{time:64 length:32 original_length:32 frame}
func (r *Reader) nextFrame() (link uint16, frame []byte, err error) {
	if r.order == nil {
		start, _ := r.source.Peek(MagicSize)
		r.order = byteOrder(start, magicMicro, magicNano)
		if r.order == nil {
			r.order, r.blocks = binary.LittleEndian, true
			return 0, nil, nil
		}
		header, err := r.read(24)
		r.links = []uint16{uint16(r.order.Uint32(header[20:]))}
		return 0, nil, err
	}
	if r.blocks {
		return r.nextBlock()
	}
	header, err := r.read(16)
	if err != nil {
		return 0, nil, err
	}
	frame, err = r.read(r.order.Uint32(header[8:]))
	return r.links[0], frame, err
}

// nextBlock reads type:32 total_length:32 body total_length:32. The bodies are
//
//	section:   byte_order_magic:32 …
//	interface: link_type:16 …
//	simple:    original_length:32 frame
//	enhanced:  interface:32 time:64 length:32 original_length:32 frame …
func (r *Reader) nextBlock() (link uint16, frame []byte, err error) {
	const framing = 12
	header, err := r.source.Peek(framing)
	if err != nil {
		return 0, nil, err
	}
	kind := r.order.Uint32(header)
	if kind == blockSection {
		r.order, r.links = byteOrder(header[8:], magicByteOrder), nil
	}
	if r.order == nil || r.order.Uint32(header[4:]) < framing {
		return 0, nil, errDamaged
	}
	block, err := r.read(r.order.Uint32(header[4:]))
	if err != nil {
		return 0, nil, err
	}
	switch body := block[8 : len(block)-4]; {
	case kind == blockInterface && len(body) >= 2 && len(r.links) < maxInterfaces:
		r.links = append(r.links, r.order.Uint16(body))
	case kind == blockSimple && len(body) >= 4 && len(r.links) > 0:
		return r.links[0], body[4:], nil
	case kind == blockEnhanced && len(body) >= 20:
		source, length := r.order.Uint32(body), r.order.Uint32(body[12:])
		if source >= uint32(len(r.links)) || length > uint32(len(body)-20) {
			return 0, nil, errDamaged
		}
		return r.links[source], body[20:][:length], nil
	}
	return 0, nil, nil
}
