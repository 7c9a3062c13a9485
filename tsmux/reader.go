package tsmux

import (
	"bytes"
	"errors"
	"io"
)

const (
	sizeWithTimestamp = 192 // four bytes of arrival time, then the packet
	sizeWithTrailer   = 204 // the packet, then sixteen bytes of parity or modulator data
	timestampSize     = sizeWithTimestamp - PacketSize

	syncRun   = 5 // this many evenly spaced sync bytes give a lock
	lookahead = syncRun*sizeWithTrailer + 2*timestampSize
	// Leaves room for the largest datagram in every read.
	readerBufferSize = 128 << 10
)

// ReaderStats counts what a [Reader] has read.
type ReaderStats struct {
	PacketSize   int // 188, 192 or 204, or 0 before the first packet
	Packets      int64
	SkippedBytes int64 // junk, and packets cut short
	BadSyncBytes int64 // places where a sync byte was due and missing
	SyncLosses   int64 // times that the stream had to be found again
}

// Reader finds packets of 188, 192 or 204 bytes in a byte stream. It skips
// junk anywhere and ignores a cut end.
type Reader struct {
	source io.Reader
	buffer []byte
	unread []byte
	frame  []byte
	err    error // from source, reported once unread is used up

	size, prefix int
	locked       bool
	// keepBadSync yields a packet whose only fault is its sync byte, to keep its place.
	keepBadSync bool
	stats       ReaderStats
}

// NewReader returns a reader that does its own buffering.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: source, buffer: make([]byte, readerBufferSize)}
}

// Next returns the next packet, which is valid until the next call, or io.EOF at the end.
func (r *Reader) Next() (*Packet, error) {
	for {
		if !r.locked {
			r.lock()
		}
		if r.locked {
			r.fill(r.size)
		}
		if !r.locked || len(r.unread) < r.size {
			r.skip(len(r.unread))
			return nil, r.err
		}
		found := r.checkSync()
		if found {
			r.frame, r.unread = r.unread[:r.size], r.unread[r.size:]
			r.stats.Packets++
			return (*Packet)(r.frame[r.prefix:]), nil
		}
	}
}

// Frame returns the last packet together with its prefix or trailer.
func (r *Reader) Frame() []byte { return r.frame }

// Buffered reports whether a further packet has already arrived.
func (r *Reader) Buffered() bool { return r.locked && len(r.unread) >= r.size }

// Stats returns the counts so far.
func (r *Reader) Stats() ReaderStats { return r.stats }

// checkSync reports whether a packet starts here. If not, it skips the damage or drops the lock.
func (r *Reader) checkSync() bool {
	next := r.prefix + r.size
	if r.unread[r.prefix] == SyncByte {
		// Only bytes that have arrived are looked at, so that a live stream is not delayed.
		if next >= len(r.unread) || r.unread[next] == SyncByte {
			return true
		}
		skipped := r.skipCutPacket()
		return !skipped
	}
	r.stats.BadSyncBytes++
	r.fill(lookahead + r.size)
	if r.runAt(next, r.size) {
		if !r.keepBadSync {
			r.skip(r.size)
		}
		return r.keepBadSync
	}
	r.stats.SyncLosses++
	r.locked = false
	return false
}

// skipCutPacket skips this packet if another starts inside it.
func (r *Reader) skipCutPacket() bool {
	r.fill(lookahead + 2*r.size)
	if r.runAt(r.prefix+2*r.size, r.size) {
		return false
	}
	for offset := 1; offset < r.size; offset++ {
		if r.runAt(r.prefix+offset, r.size) {
			r.stats.BadSyncBytes++
			r.stats.SyncLosses++
			r.skip(offset)
			return true
		}
	}
	return false
}

// lock skips to the next run of packets, and sets r.locked if there is one.
func (r *Reader) lock() {
	for at := 0; !r.locked; at++ {
		if at > timestampSize {
			r.skip(at - timestampSize)
			at = timestampSize
		}
		r.fill(lookahead)
		if at >= len(r.unread) {
			return
		}
		switch gap := bytes.IndexByte(r.unread[at:], SyncByte); {
		case gap == 0:
			r.lockAt(at)
		case gap > 0:
			at += gap - 1
		default:
			at = len(r.unread) - 1
		}
	}
}

// lockAt locks on if packets of one of the sizes start at an offset.
func (r *Reader) lockAt(at int) {
	for _, size := range [...]int{r.size, PacketSize, sizeWithTrailer, sizeWithTimestamp} {
		if size == 0 || !r.runAt(at, size) {
			continue
		}
		prefix := 0
		if size == sizeWithTimestamp {
			// The high bytes of a timestamp change slowly, and can pass for a run of sync bytes.
			prefix = timestampSize
			if at < prefix || r.runAt(at+3, size) || r.runAt(at+4, size) {
				continue
			}
		}
		r.skip(at - prefix)
		r.size, r.prefix, r.locked, r.stats.PacketSize = size, prefix, true, size
		return
	}
}

// runAt reports whether packets of the given size start at an offset. Near
// the end a shorter run counts, if it is of the known size or all that there is.
func (r *Reader) runAt(at, size int) bool {
	for found := range syncRun {
		header := r.unread[min(at+found*size, len(r.unread)):]
		if len(header) < headerSize {
			whole := at+PacketSize <= len(r.unread)
			return whole && (size == r.size && (found > 1 || len(header) == 0) || r.isWholeInput(at, size))
		}
		if header[0] != SyncByte || header[3]&(flagAdaptation|flagPayload) == 0 {
			return false
		}
	}
	return true
}

func (r *Reader) isWholeInput(at, size int) bool {
	first := 0
	if size == sizeWithTimestamp {
		first = timestampSize
	}
	return r.size == 0 && r.stats.SkippedBytes == 0 && at == first && (len(r.unread)%size == 0 || len(r.unread) > 2*size)
}

func (r *Reader) skip(n int) {
	r.unread = r.unread[n:]
	r.stats.SkippedBytes += int64(n)
}

// fill reads until n bytes are buffered, or the source ends.
func (r *Reader) fill(n int) {
	for len(r.unread) < n && r.err == nil {
		held := copy(r.buffer, r.unread)
		got, err := r.source.Read(r.buffer[held:])
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = io.EOF
		}
		r.unread, r.err = r.buffer[:held+got], err
	}
}
