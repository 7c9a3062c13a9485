package tsio

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"
)

const (
	// How long, and behind how many others, a missing datagram is waited for.
	reorderTimeout = 20 * time.Millisecond
	reorderDepth   = 256
	// A sequence number further off than this belongs to a sender that has restarted.
	sequenceWindow = 4 * reorderDepth
)

// reorderer puts RTP datagrams back in sequence and drops duplicates. It delays
// nothing while they come in order.
type reorderer struct {
	started       bool
	source, stamp uint32 // of the datagram released last
	next          uint16
	held          []heldDatagram // in sequence
}

type heldDatagram struct {
	sequence uint16
	stamp    uint32
	payload  []byte
	until    time.Time
}

// admit reports whether a datagram is next. If it is early, a copy waits for release.
func (r *reorderer) admit(header, payload []byte, now time.Time) bool {
	sequence, stamp, source := binary.BigEndian.Uint16(header[2:]), binary.BigEndian.Uint32(header[4:]), binary.BigEndian.Uint32(header[8:])
	ahead := r.distance(sequence)
	// A late datagram has an earlier timestamp. A lower number with a later one means a restart.
	restarted := !r.started || source != r.source || max(ahead, -ahead) > sequenceWindow || ahead < 0 && int32(stamp-r.stamp) > 0
	if restarted {
		r.started, r.source, r.held = true, source, nil
	}
	if restarted || ahead == 0 {
		r.next, r.stamp = sequence+1, stamp
		return true
	}
	at, duplicate := slices.BinarySearchFunc(r.held, ahead, func(h heldDatagram, ahead int) int { return r.distance(h.sequence) - ahead })
	if ahead > 0 && !duplicate {
		r.held = slices.Insert(r.held, at, heldDatagram{sequence, stamp, bytes.Clone(payload), now.Add(reorderTimeout)})
	}
	return false
}

func (r *reorderer) distance(sequence uint16) int { return int(int16(sequence - r.next)) }

// release returns a held payload that is next or has waited long enough, or nil. Drain it before each admit.
func (r *reorderer) release(now time.Time) []byte {
	if len(r.held) == 0 || r.held[0].sequence != r.next && len(r.held) < reorderDepth && now.Before(r.deadline()) {
		return nil
	}
	first := r.held[0]
	r.held, r.next, r.stamp = r.held[1:], first.sequence+1, first.stamp
	return first.payload
}

// deadline returns when a gap is given up, or the zero time if there is none.
func (r *reorderer) deadline() time.Time {
	if len(r.held) == 0 {
		return time.Time{}
	}
	return r.held[0].until
}
