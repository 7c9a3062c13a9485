package store

import (
	"context"
	"slices"
	"sync"

	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/internal/msglog"
)

// batches gathers entries by subject.
type batches struct {
	log      msglog.Log
	subjects []string
	records  map[string][]byte
	size     int
}

func (b *batches) addResult(ctx context.Context, r *Result) error {
	defer r.Output.Close()
	var err error
	if r.Entry.IsResult() {
		r.Entry.Sum, err = r.Block.sum(r.Span)
	}
	if err == nil && r.Entry.Lease == 0 {
		err = r.Block.label(&r.Entry, r.Span)
	}
	if err != nil {
		return err
	}
	if _, err := r.Output.ReadAt(b.add(r.Subject, r.Owner, &r.Entry), 0); err != nil {
		return err
	}
	return b.flushIfFull(ctx)
}

// add appends an entry, and returns the room for its output.
func (b *batches) add(subject, owner string, entry *journal.Entry) []byte {
	if b.records == nil {
		b.records = map[string][]byte{}
	}
	record, open := b.records[subject]
	b.size -= len(record)
	if !open {
		b.subjects, record = append(b.subjects, subject), journal.StartBatch(takeBuffer(), owner)
	}
	record = entry.Append(record)
	start, size := len(record), int(entry.OutputBytes)
	record = slices.Grow(record, size)[:start+size]
	b.records[subject], b.size = record, b.size+len(record)
	return record[start:]
}

func (b *batches) flushIfFull(ctx context.Context) error {
	if b.size < msglog.PartBytes*2/3 {
		return nil
	}
	return b.flush(ctx)
}

func (b *batches) flush(ctx context.Context) error {
	for _, subject := range b.subjects {
		if err := msglog.Write(ctx, b.log, subject, b.records[subject]); err != nil {
			return err
		}
		giveBuffer(b.records[subject])
	}
	*b = batches{log: b.log}
	return nil
}

// buffers saves each batch from growing anew, which would copy its results several times.
var buffers sync.Pool

func takeBuffer() []byte {
	if buffer, ok := buffers.Get().(*[]byte); ok {
		return (*buffer)[:0]
	}
	return nil
}

func giveBuffer(buffer []byte) {
	if cap(buffer) <= 2*msglog.PartBytes {
		buffers.Put(&buffer)
	}
}
