package emulator

import (
	"cmp"
	"crypto/ed25519"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/monitor"
)

const redialEvery = 500 * time.Millisecond

// links is an audience's direct channel. It follows the control file from cell to cell, as each real box would.
type links struct {
	audience *Audience
	key      ed25519.PrivateKey
	byShard  [box.ShardCount]atomic.Pointer[cellLink] // nil for a shard that is closed

	mu       sync.Mutex
	followed wire.Position
	cells    map[string]*cellLink // by anchor and addresses
	closed   bool
}

// cellLink is the connections to one cell.
type cellLink struct {
	uplink.Config
	own   bool                          // the cell is in this process
	conns atomic.Pointer[[]*connection] // one for each tuner; nil until they are made
	gone  atomic.Bool
}

func newLinks(a *Audience) *links {
	_, key, _ := ed25519.GenerateKey(nil) // it cannot fail
	return &links{audience: a, key: key}
}

func (l *links) publish(tuner int, subject string, message []byte) error {
	if cell := l.byShard[wire.ShardOf(subject)].Load(); cell != nil {
		if conns := cell.conns.Load(); conns != nil {
			return (*conns)[tuner].publish(subject, message)
		}
	}
	return nats.ErrDisconnected
}

// connect makes the first connections, and fails if no cell can be reached.
func (l *links) connect(control *wire.Control) (err error) {
	reached := false
	for _, cell := range l.route(control) {
		if failure := l.dial(cell); failure != nil {
			err = failure
			go l.keepDialing(cell)
		} else {
			reached = true
		}
	}
	if reached {
		return nil
	}
	return err
}

// follow takes each tuner's control files, and does not wait.
func (l *links) follow(control *wire.Control) {
	for _, cell := range l.route(control) {
		go l.keepDialing(cell)
	}
}

// route gives each shard its cell, hangs up on those that are no longer listed, and returns the new ones.
func (l *links) route(control *wire.Control) (added []*cellLink) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || l.cells != nil && !l.followed.Before(control.Position()) {
		return nil
	}
	config, listed := &l.audience.config, map[string]*cellLink{}
	for shard := range box.ShardCount {
		cell, closed := control.CellOf(shard)
		if closed {
			l.byShard[shard].Store(nil)
			continue
		}
		key := string(control.Anchor) + strings.Join(cell.Addresses, ",")
		if listed[key] = cmp.Or(listed[key], l.cells[key]); listed[key] == nil {
			listed[key] = &cellLink{
				Config: uplink.Config{Key: l.key, Token: config.Token, Addresses: cell.Addresses, Anchor: control.Anchor},
				own:    config.Connect != nil && slices.Equal(cell.Addresses, control.Addresses),
			}
			added = append(added, listed[key])
		}
		l.byShard[shard].Store(listed[key])
	}
	for key, cell := range l.cells {
		if listed[key] == nil {
			go cell.hangUp()
		}
	}
	l.cells, l.followed = listed, control.Position()
	return added
}

func (l *links) keepDialing(cell *cellLink) {
	log := l.audience.config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	for ; !cell.gone.Load(); time.Sleep(redialEvery) {
		err := l.dial(cell)
		if err == nil {
			for _, t := range l.audience.tuners {
				l.reannounce(t, cell)
			}
			return
		}
		if !cell.gone.Load() {
			log.Warn().Err(err).Strs("cell", cell.Addresses).Msg("emulated boxes have no connection; trying again")
		}
	}
}

func (l *links) dial(cell *cellLink) (err error) {
	var conns []*connection
	for _, t := range l.audience.tuners {
		var conn *connection
		conn, err = l.open(cell, func() { l.reannounce(t, cell) })
		if err != nil {
			break
		}
		conns = append(conns, conn)
	}
	if err == nil {
		err = l.audience.subscribe(conns[0].Conn)
	}
	if err != nil {
		closeAll(conns)
		return err
	}
	if cell.conns.Store(&conns); cell.gone.Load() {
		closeAll(conns)
	}
	return nil
}

// reannounce stands for real boxes, which each report when their own connection comes back.
func (l *links) reannounce(t *sharedTuner, cell *cellLink) {
	t.Do(func(now time.Time, group *monitor.Group) {
		for shard := range l.byShard {
			if l.byShard[shard].Load() == cell {
				group.Reannounce(now, box.Shards{First: shard, End: shard + 1})
			}
		}
	})
}

func (c *cellLink) hangUp() {
	c.gone.Store(true)
	if conns := c.conns.Load(); conns != nil {
		closeAll(*conns)
	}
}

func closeAll(conns []*connection) {
	for _, conn := range conns {
		conn.Close()
	}
}

func (l *links) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for _, cell := range l.cells {
		cell.hangUp()
	}
}
