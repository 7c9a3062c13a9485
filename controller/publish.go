package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

const commitTimeout = 5 * time.Second

// publish moves time on and, if the control file has changed, commits and airs
// it. The caller holds c.publishing.
func (c *Controller) publish(ctx context.Context) error {
	control, next, counts := c.tick()
	if control != nil {
		if err := c.commitAndAir(ctx, control, next); err != nil {
			return c.locked(func() error { return fmt.Errorf("committing the control file: %w", err) })
		}
	}
	return c.air.Share(counts)
}

func (c *Controller) tick() (control *wire.Control, next state, counts []census.Headcount) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Both fail, with -1, only while there is no subscription and so no backlog.
	waiting, _, _ := c.beats.Pending()
	dropped, _ := c.beats.Dropped()
	c.sizer.Backlog(max(waiting, 0), max(dropped, 0))
	if !c.config.Boxes.IsConnected() {
		c.sizer.Recount(census.ReconnectGrace)
	}
	control = c.sizer.Tick(time.Now())
	counts = slices.Collect(c.sizer.Headcounts())
	if control == nil {
		return nil, next, counts
	}
	next = state{Rehearsal: c.config.Rehearsal, Serial: control.Serial}
	for _, count := range counts {
		if r := c.records[count.Order.Instance]; !count.Released {
			r.Size = count.Size
			next.Instances = append(next.Instances, storedInstance{r, count.Order.Generation})
		}
	}
	maps.DeleteFunc(c.records, func(id uuid.UUID, _ record) bool { return control.Order(id) == nil })
	return control, next, counts
}

// commitAndAir lets nothing out before its serial and module versions are
// stored, so that neither is ever used twice.
func (c *Controller) commitAndAir(ctx context.Context, control *wire.Control, next state) error {
	for i, stored := range next.Instances {
		next.Instances[i].Size = stored.requested()
	}
	needed := next.digests()
	update, err := c.air.Prepare(control, c.images.sources(ctx, needed))
	if err != nil {
		return err
	}
	next.Versions = update.Versions()
	// The timeout starts only here, since compressing a large image may take longer.
	commitCtx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	if err := c.store.commit(commitCtx, next); err != nil {
		return err
	}
	if err := update.Air(); err != nil {
		return err
	}
	if last := c.edition.Swap(&Edition{control.Serial, c.air.Signed(), c.images.loaders(needed), make(chan struct{})}); last != nil {
		close(last.replaced)
	}
	c.images.keepOnly(ctx, needed)
	return nil
}
