package link

import (
	"sync"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// batchEvery spaces batches that follow each other, so that each carries many messages.
	batchEvery = time.Millisecond
	// A batch of this size leaves at once.
	fullBatch = 256 << 10
)

// outbox gathers task messages into batches.
type outbox struct {
	send func(wire.Batch)

	mu       sync.Mutex
	batch    wire.Batch
	flushing bool
}

func (o *outbox) add(id box.ID, message []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.batch = o.batch.Add(id, message); len(o.batch) >= fullBatch {
		o.send(o.batch)
		o.batch = o.batch[:0]
	}
	if !o.flushing {
		o.flushing = true
		go o.flush()
	}
}

// flush goes on for as long as messages keep coming.
func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.flushing = len(o.batch) > 0; o.flushing {
		o.send(o.batch)
		o.batch = o.batch[:0]
		time.AfterFunc(batchEvery, o.flush)
	}
}
