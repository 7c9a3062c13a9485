package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/link"
	"github.com/oddci/oddci/internal/wire"
)

// maxQueuedResults is the bytes of task messages that may wait for the link.
const maxQueuedResults = 256 << 20

// CellConfig is what a cell in a process of its own works with.
type CellConfig struct {
	Link          *link.Spoke
	Boxes, Tasks  *nats.Conn // for heartbeats and resets, and for leases and results
	Addresses     []string   // the NATS URLs that its boxes connect to
	HeartbeatRate float64    // of its boxes together, per second
	Guard         box.Guard
	Log           zerolog.Logger
}

// Cell counts the boxes of some shards for a controller in another process, and relays
// their tasks. It stores nothing. It is safe for concurrent use.
type Cell struct {
	*audience
	config CellConfig
	serves []box.Shards // as last logged
}

// NewCell returns a cell that hears nothing until it runs.
func NewCell(config CellConfig) *Cell {
	config.HeartbeatRate = cmp.Or(config.HeartbeatRate, DefaultHeartbeatRate)
	a := &audience{conn: config.Boxes, guard: config.Guard, log: config.Log, lock: &sync.Mutex{}}
	a.census = census.New(time.Now(), census.Config{
		HeartbeatRate: config.HeartbeatRate, Boot: rand.Uint64() | 1, Addresses: config.Addresses, Reset: a.sendReset,
	})
	return &Cell{audience: a, config: config}
}

// Listen starts to hear boxes and the centre, until ctx ends. The centre may have boxes
// disconnected, and ask about them. Call [Cell.Run] next.
func (c *Cell) Listen(ctx context.Context, disconnect func(box.ID), answer func(question json.RawMessage) json.RawMessage) error {
	results, err := c.config.Tasks.Subscribe(wire.Results.Wildcard(wire.AllRealms), c.forward)
	if err != nil {
		return err
	}
	return errors.Join(
		results.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, maxQueuedResults), c.listen(c.config.HeartbeatRate),
		c.config.Link.Listen(ctx, link.Handlers{
			Follow: c.follow, Lease: c.lease, Counts: func(id box.ID) bool { return c.Box(id).Present() }, Disconnect: disconnect, Answer: answer,
		}),
	)
}

func (c *Cell) forward(message *nats.Msg) {
	id, ok := wire.BoxOf(message.Subject)
	if ok && c.guard.Admits(id) {
		c.config.Link.Forward(id, message.Data)
	} else if ok {
		c.guard.Charge(id, message.Size())
	}
}

func (c *Cell) lease(id box.ID, message []byte) {
	_ = c.config.Tasks.Publish(wire.Leases.Subject(id), message) // the protocol repeats whatever is lost
}

// follow reports under the lock, as Run does, so that reports leave in their order.
func (c *Cell) follow(d *census.Directive) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if !c.census.Follow(d) {
		return
	}
	c.config.Link.Report(c.census.Report())
	if !slices.Equal(c.serves, d.Shards) {
		c.serves = d.Shards
		c.log.Info().Msgf("serving the shards: %s", cmp.Or(strings.Trim(fmt.Sprint(d.Shards), "[]"), "none"))
	}
}

// Run reports to the centre until ctx ends.
func (c *Cell) Run(ctx context.Context) {
	for ticks := time.Tick(census.TickEvery); ; {
		c.tick()
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func (c *Cell) tick() {
	backlog := c.backlog()
	c.lock.Lock()
	defer c.lock.Unlock()
	c.census.Note(backlog)
	c.census.Tick(time.Now())
	// A cell that cannot hear its boxes is as good as silent.
	if c.census.ReportDue() && !backlog.Disconnected {
		report := c.census.Report()
		c.config.Link.Report(report)
		c.logLag(report.Totals)
	}
}
