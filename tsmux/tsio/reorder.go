package tsio

import (
	"bytes"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	// How long, and behind how many others, a missing datagram is waited for.
	reorderTimeout = 20 * time.Millisecond
	reorderDepth   = 256
	// A sequence number further off than this belongs to a sender that has restarted.
	sequenceWindow = 4 * reorderDepth
	// So many late datagrams in sequence, with no other between them, are the stream itself.
	lateRun = 16
	// With FEC a gap is waited for until its FEC is overdue, or the stream has been silent this long.
	fecSilence = time.Second
)

// reorderer puts RTP datagrams back in sequence and drops duplicates. It delays
// nothing while they come in order, and loses nothing when the sequence starts anew.
//
// Invariant: held is sorted, and all of it is at or after next.
type reorderer struct {
	started       bool
	source, stamp uint32 // of the datagram released last
	next          uint16
	held          []heldDatagram
	late          []heldDatagram // the current run of late datagrams
	ready         []heldDatagram // to be released whatever their numbers
	seen          [sequenceWindow]fingerprint

	fec         *fecDecoder // may be nil
	lastArrival time.Time
}

type heldDatagram struct {
	sequence uint16
	stamp    uint32
	payload  []byte
	arrived  time.Time
}

// fingerprint tells a duplicate from another datagram with the same number.
type fingerprint struct {
	known    bool
	sequence uint16
	digest   uint32
}

// admit reports whether a datagram is next. If it is to follow, a copy waits for release.
func (r *reorderer) admit(datagram, payload []byte, now time.Time) bool {
	d := heldDatagram{rtpSequence(datagram), rtpStamp(datagram), payload, now}
	mark := fingerprint{true, d.sequence, uint32(xxhash.Sum64(payload)) ^ d.stamp}
	before, ahead := r.seen[d.sequence%sequenceWindow], r.distance(d.sequence)
	reused := before.known && before.sequence == d.sequence && before != mark
	r.lastArrival = now
	switch {
	case !r.started:
		r.started, r.source, r.next = true, rtpSource(datagram), d.sequence
	case rtpSource(datagram) != r.source || max(ahead, -ahead) > sequenceWindow:
		r.source, r.late = rtpSource(datagram), nil
		r.restart(d.sequence)
	case ahead >= 0:
		r.late = nil
	case before == mark:
		return false
	default:
		if len(r.late) > 0 && r.late[len(r.late)-1].sequence+1 != d.sequence {
			r.late = nil
		}
		// A late datagram has an earlier timestamp, and a number that no other has had.
		if !reused && int32(d.stamp-r.stamp) <= 0 && len(r.late) < lateRun-1 {
			d.payload = bytes.Clone(payload)
			r.late = append(r.late, d)
			return false
		}
		r.restart(d.sequence)
	}
	r.seen[d.sequence%sequenceWindow] = mark
	if r.fec != nil {
		r.fec.addMedia(datagram)
	}
	if d.sequence == r.next && len(r.ready) == 0 {
		r.next, r.stamp = d.sequence+1, d.stamp
		return true
	}
	r.hold(d)
	r.repair(now)
	return false
}

func (r *reorderer) restart(sequence uint16) {
	r.ready, r.held, r.late, r.next = slices.Concat(r.ready, r.held, r.late), nil, nil, sequence
	if r.fec != nil {
		r.fec.reset()
	}
}

func (r *reorderer) hold(d heldDatagram) {
	at, duplicate := slices.BinarySearchFunc(r.held, r.distance(d.sequence), func(h heldDatagram, ahead int) int { return r.distance(h.sequence) - ahead })
	if !duplicate {
		d.payload = bytes.Clone(d.payload)
		r.held = slices.Insert(r.held, at, d)
	}
}

func (r *reorderer) admitFEC(datagram []byte, now time.Time) {
	// FEC comes on other sockets, and may be read before the first media datagram.
	if r.started {
		r.fec.forgetFarFrom(r.next)
	}
	r.fec.addFEC(datagram)
	r.repair(now)
}

// repair fills the gaps that FEC can.
func (r *reorderer) repair(now time.Time) {
	for r.fec != nil && len(r.held) > 0 {
		datagram := r.fec.rebuild(r.held[len(r.held)-1].sequence)
		if datagram == nil {
			return
		}
		payload, ok := rtpPayload(datagram)
		if ok && r.distance(rtpSequence(datagram)) >= 0 {
			r.hold(heldDatagram{rtpSequence(datagram), rtpStamp(datagram), payload, now})
		}
	}
}

func (r *reorderer) distance(sequence uint16) int { return int(int16(sequence - r.next)) }

// release returns a held payload that is next or has waited long enough, or nil. Drain it before each admit.
func (r *reorderer) release(now time.Time) []byte {
	if len(r.ready) > 0 {
		payload := r.ready[0].payload
		r.ready = r.ready[1:]
		return payload
	}
	depth := reorderDepth
	if r.fec != nil {
		depth = sequenceWindow - reorderDepth
	}
	if len(r.held) == 0 || r.held[0].sequence != r.next && len(r.held) < depth && now.Before(r.deadline()) {
		return nil
	}
	first := r.held[0]
	r.held, r.next, r.stamp = r.held[1:], first.sequence+1, first.stamp
	return first.payload
}

// deadline returns when a gap is given up, or the zero time if there is none.
func (r *reorderer) deadline() time.Time {
	switch {
	case len(r.held) == 0:
		return time.Time{}
	case r.fec == nil:
		return r.held[0].arrived.Add(reorderTimeout)
	case len(r.held) > r.fec.span:
		return r.held[r.fec.span].arrived.Add(reorderTimeout)
	}
	return r.lastArrival.Add(fecSilence)
}
