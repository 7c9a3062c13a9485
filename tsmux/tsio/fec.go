package tsio

import (
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// SMPTE 2022-1 lays RTP datagrams out in rows of L, and sends the XOR of each column of D
// and of each row. An FEC datagram has an RTP header, and then
//
//	base:16 length_xor:16 extended:1=1 type_xor:7 mask:24=0 timestamp_xor:32
//	further:1=0 is_row:1 kind:3=0 index:3=0 offset:8 count:8 base_high:8=0 payload_xor
//
// It covers count datagrams, offset apart, from base on. As in RFC 2733, the padding, extension,
// contributors and marker fields of its own RTP header are XORs too.
const (
	columnPortOffset = 2
	rowPortOffset    = 4

	rtpTypeFEC    = 96
	fecHeaderSize = rtpHeaderSize + 16
	fecRowFlag    = 0x40

	maxFECSide    = 20
	minFECSide    = 4
	maxFECMatrix  = 100
	maxPendingFEC = 256
)

// fecMatrix is L and D, or zero for no FEC.
type fecMatrix struct{ columns, rows int }

func parseFECMatrix(text string) (fecMatrix, error) {
	first, second, _ := strings.Cut(strings.ToLower(text), "x")
	columns, _ := strconv.Atoi(first)
	rows, _ := strconv.Atoi(second)
	if columns < 1 || rows < minFECSide || max(columns, rows) > maxFECSide || columns*rows > maxFECMatrix {
		return fecMatrix{}, fmt.Errorf("fec is %q: give COLUMNSxROWS such as 10x10, with 1 to 20 columns, 4 to 20 rows and at most 100 in all", text)
	}
	return fecMatrix{columns, rows}, nil
}

// xorMedia adds a media datagram to an FEC datagram, or takes it out again.
func xorMedia(fec, media []byte) []byte {
	payload := media[rtpHeaderSize:]
	fec = append(fec, make([]byte, max(fecHeaderSize+len(payload)-len(fec), 0))...)
	fec[0] ^= media[0] & 0x3F
	fec[1] ^= media[1] & 0x80
	fec[14] ^= byte(len(payload) >> 8)
	fec[15] ^= byte(len(payload))
	fec[16] ^= media[1] & 0x7F
	subtle.XORBytes(fec[20:24], fec[20:24], media[4:8])
	subtle.XORBytes(fec[fecHeaderSize:], fec[fecHeaderSize:], payload)
	return fec
}

// fecEncoder sends a row's FEC at once. It spreads the columns' over the next matrix,
// so that one burst of loss does not take a datagram and its FEC.
type fecEncoder struct {
	fecMatrix
	send      func(portOffset uint16, datagram []byte)
	position  int // in the matrix
	row       []byte
	open, due [][]byte // columns of this matrix, and those of the last that are still to be sent
	sequences map[uint16]uint16
	stamp     uint32
}

func newFECEncoder(m fecMatrix, send func(uint16, []byte)) *fecEncoder {
	return &fecEncoder{fecMatrix: m, send: send, sequences: map[uint16]uint16{}}
}

func newFECDatagram(base uint16, flags, offset, count int) []byte {
	fec := make([]byte, fecHeaderSize, fecHeaderSize+maxPayload)
	binary.BigEndian.PutUint16(fec[12:], base)
	fec[0], fec[1], fec[16], fec[24], fec[25], fec[26] = rtpVersion<<6, rtpTypeFEC, 0x80, byte(flags), byte(offset), byte(count)
	return fec
}

func (e *fecEncoder) add(media []byte) {
	e.stamp = rtpStamp(media)
	column := e.position % e.columns
	if column == 0 {
		e.row = newFECDatagram(rtpSequence(media), fecRowFlag, 1, e.columns)
	}
	if e.position < e.columns {
		e.open = append(e.open, newFECDatagram(rtpSequence(media), 0, e.columns, e.rows))
	}
	e.row, e.open[column] = xorMedia(e.row, media), xorMedia(e.open[column], media)
	// The standard has no row FEC for short rows.
	if column == e.columns-1 && e.columns >= minFECSide {
		e.emit(rowPortOffset, e.row)
	}
	if e.position%e.rows == 0 && len(e.due) > 0 {
		e.emit(columnPortOffset, e.due[0])
		e.due = e.due[1:]
	}
	e.position++
	if e.position == e.columns*e.rows {
		e.position, e.open, e.due = 0, nil, e.open
	}
}

// flush sends the columns of the last whole matrix.
func (e *fecEncoder) flush() {
	for _, column := range e.due {
		e.emit(columnPortOffset, column)
	}
	e.due = nil
}

func (e *fecEncoder) emit(portOffset uint16, fec []byte) {
	e.sequences[portOffset]++
	binary.BigEndian.PutUint16(fec[2:], e.sequences[portOffset])
	binary.BigEndian.PutUint32(fec[4:], e.stamp)
	e.send(portOffset, fec)
}

// fecDecoder rebuilds a datagram that is the only one missing from a row or a column.
// That may complete another row or column.
type fecDecoder struct {
	// span is how many datagrams after a lost one its FEC has been sent at the latest.
	span    int
	media   [sequenceWindow][]byte // by sequence number
	pending [][]byte
}

func newFECDecoder(m fecMatrix) *fecDecoder { return &fecDecoder{span: 2 * m.columns * m.rows} }

func (d *fecDecoder) reset() {
	clear(d.media[:])
	d.pending = nil
}

func (d *fecDecoder) addMedia(datagram []byte) {
	slot := &d.media[rtpSequence(datagram)%sequenceWindow]
	*slot = append((*slot)[:0], datagram...)
}

func (d *fecDecoder) find(sequence uint16) []byte {
	if media := d.media[sequence%sequenceWindow]; media != nil && rtpSequence(media) == sequence {
		return media
	}
	return nil
}

func fecCover(fec []byte) (base, offset, count uint16) {
	return binary.BigEndian.Uint16(fec[12:]), uint16(fec[25]), uint16(fec[26])
}

func (d *fecDecoder) addFEC(fec []byte) {
	if len(fec) <= fecHeaderSize || fec[0]>>6 != rtpVersion || fec[24]&^fecRowFlag != 0 {
		return
	}
	_, offset, count := fecCover(fec)
	if min(offset, count) == 0 || max(offset, count) > maxFECSide || offset*count > maxFECMatrix {
		return
	}
	d.span = max(d.span, 2*int(offset*count)) // the sender's matrix may be larger than the address says
	d.pending = append(d.pending[max(len(d.pending)+1-maxPendingFEC, 0):], fec)
}

// forgetFarFrom drops the FEC that cannot help with the datagrams from next on.
func (d *fecDecoder) forgetFarFrom(next uint16) {
	d.pending = slices.DeleteFunc(d.pending, func(old []byte) bool {
		base, _, _ := fecCover(old)
		behind := int(int16(next - base))
		return behind > d.span || behind < -sequenceWindow
	})
}

// rebuild returns a lost datagram from before newest, or nil if it can rebuild no more.
func (d *fecDecoder) rebuild(newest uint16) []byte {
	for i := 0; i < len(d.pending); {
		fec := d.pending[i]
		lost, missing := d.missing(fec)
		if missing > 1 || missing == 1 && int16(lost-newest) > 0 {
			i++
			continue
		}
		d.pending = slices.Delete(d.pending, i, i+1)
		if missing == 0 {
			continue
		}
		if media := d.solve(fec, lost); media != nil {
			d.addMedia(media)
			return media
		}
	}
	return nil
}

// missing counts the datagrams that an FEC datagram covers and that have not come, and returns the last.
func (d *fecDecoder) missing(fec []byte) (last uint16, n int) {
	base, offset, count := fecCover(fec)
	for i := range count {
		if d.find(base+i*offset) == nil {
			last, n = base+i*offset, n+1
		}
	}
	return last, n
}

func (d *fecDecoder) solve(fec []byte, lost uint16) []byte {
	base, offset, count := fecCover(fec)
	for i := range count {
		if media := d.find(base + i*offset); media != nil {
			fec = xorMedia(fec, media)
		}
	}
	payload, length := fec[fecHeaderSize:], int(binary.BigEndian.Uint16(fec[14:]))
	if length > len(payload) {
		return nil
	}
	header := binary.BigEndian.AppendUint16([]byte{fec[0], fec[1]&0x80 | fec[16]&0x7F}, lost)
	return slices.Concat(header, fec[20:24], make([]byte, 4), payload[:length])
}
