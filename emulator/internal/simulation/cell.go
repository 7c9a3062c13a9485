package simulation

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
)

// linkDelay is from the centre to a cell, and back the same.
const linkDelay = 15 * time.Millisecond

// cell drives the census of a cell in another process, as controller.Cell does. Its link keeps
// messages in their order, as TCP does, and loses them while it is cut.
type cell struct {
	w         *world
	shards    box.Shards
	addresses []string

	census  *census.Census // nil while it is dead
	frozen  bool
	waiting []func() // what has reached it since it froze
	cut     bool
}

// nowhere is where the boxes of a closed shard connect.
var nowhere = &cell{}

func (w *world) addCell(shards box.Shards) {
	c := &cell{w: w, shards: shards, addresses: []string{"nats://" + shards.String()}}
	w.cells = append(w.cells, c)
	c.start()
}

func (w *world) findCell(shards box.Shards) *cell {
	for _, c := range w.cells {
		if c.shards == shards {
			return c
		}
	}
	return nil
}

func (c *cell) start() {
	c.census = census.New(c.w.Now(), census.Config{HeartbeatRate: c.w.heartbeatRate, Boot: c.w.rand.Uint64() | 1, Addresses: c.addresses, Reset: c.w.sendReset})
	c.waiting = nil
}

func (c *cell) whenRunning(work func()) {
	switch {
	case c.census == nil:
	case c.frozen || len(c.waiting) > 0:
		c.waiting = append(c.waiting, work)
	default:
		work()
	}
}

func (c *cell) tick() {
	if c.census == nil || c.frozen {
		return
	}
	// After a freeze its timer fires before it has read anything.
	c.census.Note(census.Backlog{Waiting: len(c.waiting)})
	c.census.Tick(c.w.Now())
	if c.census.ReportDue() {
		c.report()
	}
	waiting := c.waiting
	c.waiting = nil
	for _, work := range waiting {
		work()
	}
}

func (c *cell) report() {
	report := overLink(c.w, c.census.Report())
	// The centre refuses a new process until the last has been silent for a while.
	c.up(func(s *station) { _ = s.registry.Centre.Hear(c.shards, report) })
}

func (w *world) direct(shards box.Shards, d *census.Directive) {
	c, d := w.findCell(shards), overLink(w, d)
	c.down(func() {
		if c.census.Follow(d) {
			c.report()
		}
	})
}

func (c *cell) up(deliver func(*station)) {
	if s := c.w.station; !c.cut && !c.w.disconnected && s != nil {
		c.w.After(linkDelay, func() {
			if c.w.station == s {
				deliver(s)
			}
		})
	}
}

func (c *cell) down(deliver func()) {
	if !c.cut && !c.w.disconnected {
		c.w.After(linkDelay, func() { c.whenRunning(deliver) })
	}
}

// overLink returns a message as the other end would decode it. Most worlds save the time.
func overLink[T any](w *world, message *T) *T {
	if !w.encodeLinks {
		return message
	}
	encoded, err := json.Marshal(message)
	received := new(T)
	w.check(cmp.Or(err, json.Unmarshal(encoded, received)))
	return received
}
