package pna

import (
	"sync"
	"time"

	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/pna/monitor"
)

// pause is what the owner has asked for. A box that is paused in the middle of a task is first
// frozen: it stays in its instance, with its tasks stopped and their leases given back.
type pause struct {
	mu      sync.Mutex
	byOwner bool
	frozen  *dve.Pool // nil unless it is frozen
	until   time.Time
}

// Pause stops the box's tasks, as when the television is in use, and false gives the box back.
// Within [Config.Freeze] its tasks then go on, unless other boxes have finished them. After that
// time it drops them and leaves its instance.
func (b *Box) Pause(paused bool) {
	p := &b.pause
	p.mu.Lock()
	if pool := b.sandbox.pool.Load(); paused && !p.byOwner && pool != nil && b.config.Freeze > 0 {
		pool.Freeze()
		p.frozen, p.until = pool, time.Now().Add(b.config.Freeze)
		if b.agent.Freeze(b.id) {
			b.config.Log.Info().Msgf("frozen: the tasks stand still, for up to %s", b.config.Freeze)
			time.AfterFunc(b.config.Freeze, b.applyPause)
		} else {
			p.until = time.Time{}
		}
	}
	p.byOwner = paused
	p.mu.Unlock()
	b.applyPause()
}

func (b *Box) applyPause() {
	p := &b.pause
	p.mu.Lock()
	defer p.mu.Unlock()
	keepsTasks := p.byOwner && p.frozen != nil && time.Now().Before(p.until) && b.agent.Frozen(b.id)
	b.agent.Do(func(now time.Time, group *monitor.Group) {
		group.Pause(now, 0, p.byOwner && !keepsTasks || !b.config.Hours.Include(now) || b.sandbox.fault.Load() != nil)
	})
	if p.frozen == nil || keepsTasks {
		return
	}
	if !p.byOwner {
		b.config.Log.Info().Msg("thawed: the tasks go on")
	}
	p.frozen.Thaw()
	p.frozen = nil
	b.agent.Thaw(b.id)
}
