package carousel

import (
	"slices"
	"time"
)

// A streamed module is in memory only while it is the current or the next loop of its
// client. Each load runs in a goroutine of its own, so it never holds up the stream.

const (
	// A module that fails to load this often in a row misses its turn.
	loadAttempts   = 3
	loadRetryDelay = time.Second
)

// moduleLoad is one attempt to bring a streamed module into memory.
type moduleLoad struct {
	done    chan struct{}
	attempt int
	retryAt time.Duration // zero until the scheduler has seen it fail

	// These are set before done closes.
	data   []byte
	shards [][]byte
	err    error
}

func (l *sectionLoop) isStreamed() bool { return l.load != nil }

func (l *sectionLoop) startLoad(attempt int) {
	load := &moduleLoad{done: make(chan struct{}), attempt: attempt}
	l.content = load
	go func() {
		defer close(load.done)
		load.data, load.shards, load.err = l.load()
	}()
}

func (l *moduleLoad) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// inMemory reports whether the loop's sections, and its parity, can be sent now.
func (l *sectionLoop) inMemory() bool {
	return !l.isStreamed() || l.content != nil && l.content.finished() && l.content.err == nil
}

// loadAhead loads each client's current and next module, and drops all others.
func (s *scheduler) loadAhead() {
	var due []*cursor
	for _, c := range s.clients {
		for i := range min(len(c.order), 2) {
			loop := c.order[(c.turn+i)%len(c.order)]
			if !loop.isStreamed() {
				continue
			}
			if loop.content == nil {
				loop.startLoad(1)
			}
			due = append(due, loop.cursor)
		}
	}
	for _, loaded := range s.loaded {
		if !slices.Contains(due, loaded) {
			loaded.content = nil
		}
	}
	s.loaded = due
}

// canSend reports whether the client's next section is in memory. It repeats a load that has failed.
func (s *scheduler) canSend(c *client, now time.Duration) bool {
	if c.follows != nil {
		inForce := len(c.follows.order) > 0 // the data PID takes up a new plan in its own time
		return inForce && c.follows.current().inMemory()
	}
	loop := c.current()
	if !loop.isStreamed() {
		return true
	}
	load := loop.content
	if s.offline {
		<-load.done
	}
	switch {
	case !load.finished():
	case load.err == nil:
		return true
	case load.retryAt == 0:
		load.retryAt = now + loadRetryDelay
	case now < load.retryAt:
	case load.attempt < loadAttempts:
		loop.startLoad(load.attempt + 1)
	default:
		loop.content = nil
		s.endTurn(c)
	}
	return false
}
