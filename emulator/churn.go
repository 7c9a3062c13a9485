package emulator

import (
	"context"
	"time"

	"github.com/oddci/oddci/pna/monitor"
)

const (
	// Under churn one more box in this many is off, waiting its turn.
	sparesPer  = 10
	churnEvery = 50 * time.Millisecond
)

// churn switches boxes off without a last heartbeat, each in exchange for one that was off.
func (a *Audience) churn(ctx context.Context) {
	random := a.config.random(streamChurn)
	on := make([]int32, a.total)
	for i := range on {
		on[i] = int32(i)
	}
	on, off := on[:a.config.Size], on[a.config.Size:]

	ticker := time.NewTicker(churnEvery)
	defer ticker.Stop()
	start, switched := time.Now(), 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for due := int(time.Since(start).Minutes() * a.config.Churn * float64(len(on))); switched < due; switched++ {
			leaves, comes := &on[random.IntN(len(on))], &off[random.IntN(len(off))]
			a.switchBox(int(*leaves), false)
			a.switchBox(int(*comes), true)
			*leaves, *comes = *comes, *leaves
		}
	}
}

func (a *Audience) switchBox(index int, on bool) {
	t := a.tunerOf(index)
	t.Do(func(now time.Time, boxes *monitor.Group) { boxes.Switch(now, index-t.first, on) })
}
