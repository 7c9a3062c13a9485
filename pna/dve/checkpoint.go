package dve

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/oddci/oddci/box"
)

// A child decides when $ODDCI_CHECKPOINT is whole, and sends the pool a copy. The pool never
// reads the file, so a task that is killed while it writes leaves the last copy as it was.

const (
	defaultCheckpointGap = 10 * time.Second
	checkpointRate       = 32 << 10 // bytes a second
)

// readCheckpoint reads one byte more than a checkpoint may have, or nothing after an error.
func readCheckpoint(file *os.File) []byte {
	var content bytes.Buffer
	if info, err := file.Stat(); err == nil {
		content.Grow(int(min(info.Size(), box.MaxCheckpoint)) + 2*bytes.MinRead)
	}
	if _, err := content.ReadFrom(io.LimitReader(file, box.MaxCheckpoint+1)); err != nil {
		return nil
	}
	return content.Bytes()
}

// sendCheckpoint is the child's end. An error shows with the task's report.
func (l *link) sendCheckpoint(content []byte) {
	for piece := range slices.Chunk(content, pieceSize) {
		l.queue(checkpointFrame, piece)
	}
	_ = l.send(checkpointEndFrame, nil)
}

// checkpointSaver is the pool's end, which passes a task's newest checkpoint on at a bounded rate.
type checkpointSaver struct {
	box.Checkpoint
	arriving []byte
	tooLarge bool // one was

	mu      sync.Mutex
	newest  []byte
	unsaved bool
	next    time.Time   // of the earliest call
	timer   *time.Timer // nil unless a call is due or running
	ended   bool
	calls   sync.WaitGroup
}

func newCheckpointSaver(c box.Checkpoint) *checkpointSaver {
	c.Every = cmp.Or(max(c.Every, 0), defaultCheckpointGap)
	return &checkpointSaver{Checkpoint: c, newest: c.Last, next: time.Now().Add(c.Every)}
}

// receive takes a checkpointFrame or a checkpointEndFrame.
func (c *checkpointSaver) receive(kind frameKind, body []byte) {
	if c.Save == nil {
		return
	}
	if len(c.arriving) <= box.MaxCheckpoint {
		c.arriving = append(c.arriving, body...)
	}
	if kind != checkpointEndFrame {
		return
	}
	content := c.arriving
	c.arriving = nil
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(content) > box.MaxCheckpoint {
		c.tooLarge = true
	} else if len(content) > 0 && !bytes.Equal(content, c.newest) {
		c.newest, c.unsaved = content, true
		c.schedule()
	}
}

func (c *checkpointSaver) schedule() {
	if c.unsaved && c.timer == nil && !c.ended {
		c.timer = time.AfterFunc(time.Until(c.next), c.save)
	}
}

func (c *checkpointSaver) save() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return
	}
	content := bytes.Clone(c.newest)
	c.unsaved = false
	c.calls.Go(func() {
		c.Save(content)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.timer, c.next = nil, time.Now().Add(max(c.Every, time.Duration(len(content))*time.Second/checkpointRate))
		c.schedule()
	})
}

// end returns after the last call. Only a task that will run again needs what is unsaved.
func (c *checkpointSaver) end(runsAgain bool) {
	c.mu.Lock()
	c.ended = true
	if c.timer != nil {
		c.timer.Stop()
	}
	c.mu.Unlock()
	c.calls.Wait()
	if runsAgain && c.unsaved {
		c.Save(c.newest)
	}
}
