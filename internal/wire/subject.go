// Package wire holds the messages that a station and its boxes exchange, on air
// and over NATS. Each parser has its layout above it, in the notation of docs/protocol.md:
//
//	name:32   an unsigned big-endian integer of 32 bits
//	name*     an unsigned LEB128 varint
//	<name>    a varint length, and that many bytes
//	n×{…}     a count of one byte, and that many items
//	[…]       optional
//
// A parser ignores bytes after the fields that it knows, which is where later versions add fields.
package wire

import (
	"encoding/hex"

	"github.com/oddci/oddci/box"
)

// Topic is one kind of traffic between a box and the station. Its subjects are
//
//	oddci.<realm>.<topic>.<shard>.<id>
//
// where the shard is the id's first byte.
type Topic string

// The topics. A box publishes the first two and subscribes to the others.
const (
	Beats   Topic = "beat"
	Results Topic = "result"
	Resets  Topic = "reset"
	Leases  Topic = "lease"
)

// Realm keeps emulated boxes apart from real ones.
type Realm string

// The realms, and the wildcard for both.
const (
	Real      Realm = "box"
	Emulated  Realm = "emu"
	AllRealms Realm = "*"
)

const subjectRoot = "oddci."

// RealmOf returns the realm of a box.
func RealmOf(id box.ID) Realm {
	if id.Emulated() {
		return Emulated
	}
	return Real
}

// Subject returns the subject of one box.
func (t Topic) Subject(id box.ID) string {
	s := append(make([]byte, 0, 64), subjectRoot...)
	s = append(append(s, RealmOf(id)...), '.')
	s = append(append(s, t...), '.')
	s = append(hex.AppendEncode(s, id[:1]), '.')
	return string(hex.AppendEncode(s, id[:]))
}

// Wildcard matches the subjects of every box in a realm.
func (t Topic) Wildcard(realm Realm) string {
	return subjectRoot + string(realm) + "." + string(t) + ".>"
}

// ShardOf returns the shard in a subject that [Topic.Subject] made.
func ShardOf(subject string) int {
	var shard [1]byte
	_, _ = hex.Decode(shard[:], []byte(subject[len(subject)-2*len(box.ID{}):][:2]))
	return int(shard[0])
}

// BoxOf returns the box that a subject names. NATS permissions vouch for
// subjects and nothing else, so this is the only way to learn a sender.
func BoxOf(subject string) (id box.ID, ok bool) {
	const realmEnd, digits = len(subjectRoot) + len(Real), 2 * len(id)
	idStart := len(subject) - digits
	if idStart <= realmEnd || subject[idStart-1] != '.' {
		return id, false
	}
	if _, err := hex.Decode(id[:], []byte(subject[idStart:])); err != nil {
		return id, false
	}
	return id, Realm(subject[len(subjectRoot):realmEnd]) == RealmOf(id)
}
