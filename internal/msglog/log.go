// Package msglog is a durable log of records by subject, in a JetStream stream or in memory.
package msglog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
)

// Log is durable messages in one order, each under a subject. Filters are NATS's.
// It is safe for concurrent use.
type Log interface {
	// Append stores the messages next to each other, in order, and keeps none of
	// their memory. After an error, or a crash, only the first few may be there.
	Append(ctx context.Context, subject string, messages iter.Seq[[]byte]) error
	// Next returns the first match with a sequence number above after.
	Next(ctx context.Context, filter string, after uint64) (message Message, found bool, err error)
	Subjects(ctx context.Context, filter string) ([]string, error)
	Purge(ctx context.Context, filter string) error
}

// Message is one message of a log or, from [Read], one whole record.
type Message struct {
	Subject  string
	Sequence uint64
	Data     []byte
}

// A record is cut into messages that each start with the version and with flags.
const (
	version     = 1
	maxVersion  = 15 // a larger number is damage, not a later format
	headerBytes = 2
	isFirst     = 1 << 0
	isLast      = 1 << 1

	// PartBytes is the most that one message carries of a record.
	PartBytes = 768 << 10
)

// ErrDamaged marks stored data that is missing, or not what was written.
var ErrDamaged = errors.New("stored data is damaged")

var messageBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Write stores a record of any size. A reader sees all of it or none.
func Write(ctx context.Context, log Log, subject string, record []byte) error {
	message := messageBuffers.Get().(*[]byte)
	defer messageBuffers.Put(message)
	return log.Append(ctx, subject, func(yield func([]byte) bool) {
		for flags := byte(isFirst); flags&isLast == 0; flags &^= isFirst {
			part := record[:min(len(record), PartBytes)]
			record = record[len(part):]
			if len(record) == 0 {
				flags |= isLast
			}
			*message = append(append((*message)[:0], version, flags), part...)
			if !yield(*message) {
				return
			}
		}
	})
}

// Read yields the matching records that end after a sequence number. A record's
// number is that of its last message. It goes on after a malformed message, for which
// it yields the number and [ErrDamaged].
func Read(ctx context.Context, log Log, filter string, after uint64) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		var record Message
		for {
			part, found, err := log.Next(ctx, filter, after)
			if err != nil {
				yield(Message{}, err)
			}
			if err != nil || !found {
				return
			}
			after = part.Sequence
			if err := checkHeader(part.Data); err != nil {
				if !yield(Message{Subject: part.Subject, Sequence: after}, err) {
					return
				}
				continue
			}
			flags, data := part.Data[1], part.Data[headerBytes:]
			switch {
			case flags&isFirst != 0:
				record = Message{part.Subject, after, data}
			case record.Subject == part.Subject && record.Sequence+1 == after:
				record.Sequence, record.Data = after, append(record.Data, data...)
			default:
				continue // the record's start has been purged
			}
			if flags&isLast != 0 && !yield(record, nil) {
				return
			}
		}
	}
}

func checkHeader(message []byte) error {
	switch {
	case len(message) < headerBytes || message[0] == 0 || message[0] > maxVersion:
		return ErrDamaged
	case message[0] != version:
		return fmt.Errorf("the journal has format %d and this program reads %d: use the oddci that wrote it", message[0], version)
	}
	return nil
}
