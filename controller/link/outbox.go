package link

import (
	"sync"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// Batches that follow each other are spaced by their length, up to a limit. So a busy
	// link carries many messages in each, and a quiet one adds no delay.
	pausePerMessage = 500 * time.Microsecond
	longestPause    = 25 * time.Millisecond
	// A batch of this size leaves at once.
	fullBatch = 256 << 10
)

// outbox gathers task messages into batches.
type outbox struct {
	send func(wire.Batch)

	mu       sync.Mutex
	batch    wire.Batch
	added    int // since the last pause
	flushing bool
}

func (o *outbox) add(id box.ID, message []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.batch = o.batch.Add(id, message); len(o.batch) >= fullBatch {
		o.send(o.batch)
		o.batch = o.batch[:0]
	}
	o.added++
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
		time.AfterFunc(min(time.Duration(o.added)*pausePerMessage, longestPause), o.flush)
	}
	o.added = 0
}
