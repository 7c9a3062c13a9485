package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/provider"
)

// Under churn a large instance is always a few boxes short. It counts as awake once
// it is this close to its size, and has come no closer for this many heartbeat intervals.
const (
	closeEnough      = 0.98
	plateauIntervals = 2

	neverExact = 1000 // from this size on, a running station's audience is taken to churn
)

// provisioning follows one instance from its wakeup to its release.
type provisioning struct {
	*targetStation
	progress *cliutil.Progress
	exact    bool // no box switches off, so nothing less than the full size will do
	result   provisioned
}

func (p *provisioning) run(ctx context.Context, timeout, hold time.Duration) error {
	incomplete := p.wake(ctx, timeout)
	if p.server != nil || incomplete != nil && cliutil.ExitCode(incomplete) != cliutil.ExitPartial {
		return incomplete
	}
	if incomplete != nil {
		hold = 0
	}
	if err := p.hold(ctx, hold); err != nil {
		return err
	}
	if err := p.release(ctx); err != nil {
		return err
	}
	return incomplete
}

func (p *provisioning) wake(ctx context.Context, timeout time.Duration) error {
	start := time.Now()
	best, bestAt, awake := 0, start, false
	var overview provider.Overview
	last, err := provider.Follow(ctx, p, p.result.Instance, func(instance provider.Instance) bool {
		overview = p.look(ctx)
		p.progress.Show(int64(instance.Busy), int64(instance.Size), "%s", standing(instance, overview))
		if instance.Busy > best {
			best, bestAt = instance.Busy, time.Now()
		}
		plateau := time.Since(bestAt).Seconds() > plateauIntervals*overview.IntervalSeconds
		if instance.Released {
			return true
		}
		near := instance.Busy <= instance.Size && float64(instance.Busy) >= closeEnough*float64(instance.Size)
		awake = instance.Full() || !p.exact && plateau && near && !instance.Stale
		return awake || timeout > 0 && time.Since(start) > timeout
	})
	p.result.Size, p.result.WakeupSeconds = last.Busy, time.Since(start).Seconds()
	if p.server != nil { // only heartbeats tell
		p.result.SizeMin, p.result.SizeMax = last.Busy, last.Busy
	}
	if last.Released || errors.Is(err, backend.ErrNotFound) {
		p.result.Stays = false
		return cliutil.Partialf("the instance ended before it was full, with at most %s of %s busy: raise --for, or lower --size", comma(best), count(p.result.Requested, "box"))
	}
	if err != nil || awake {
		return err
	}
	switch {
	case last.Stale:
		return cliutil.Partialf("after %s, %s: raise --timeout, or lower the station's --heartbeat-rate", timeout, standing(last, overview))
	case !overview.Settled && overview.Arriving > 0 || last.Busy >= last.Size:
		return cliutil.Partialf("after %s the station is still %s: raise --timeout", timeout, standing(last, overview))
	}
	return cliutil.Partialf("after %s, %s of %s are busy and %s loading, and %s of the audience's %s suit: raise --timeout or --bitrate, or lower --size",
		timeout, comma(last.Busy), count(last.Size, "box"), comma(last.Loading), comma(last.Suitable), comma(p.result.Audience))
}

// standing says what an instance that is not full waits for.
func standing(instance provider.Instance, overview provider.Overview) string {
	busy := fmt.Sprintf("%s of %s busy", comma(instance.Busy), comma(instance.Size))
	switch excess := instance.Busy + instance.Loading + instance.Leaving - instance.Size; {
	case instance.Stale:
		return fmt.Sprintf("the station is behind, with %s waiting, so its count of %s is out of date", count(overview.HeartbeatsWaiting, "heartbeat"), busy)
	case !overview.Settled && overview.Arriving > overview.Audience:
		return fmt.Sprintf("counting the audience: %s heard of about %s", comma(overview.Audience), comma(roughly(overview.Arriving)))
	case !overview.Settled && instance.Busy+instance.Loading == 0:
		return fmt.Sprintf("counting the audience: %s heard", comma(overview.Audience))
	case excess > 0:
		return fmt.Sprintf("trimming: %s, and %s too many", busy, comma(excess))
	case overview.Settled && instance.Suitable < instance.Size:
		return fmt.Sprintf("waiting for boxes: %s, and only %s of the audience's %s suit", busy, comma(instance.Suitable), comma(overview.Audience))
	case instance.Waits != "":
		return fmt.Sprintf("waiting for boxes: %s, and %s", busy, instance.Waits)
	}
	return fmt.Sprintf("waking: %s, %s loading", busy, comma(instance.Loading))
}

// roughly keeps two digits.
func roughly(n int) int {
	unit := 1
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit/2) / unit * unit
}

func (p *provisioning) hold(ctx context.Context, duration time.Duration) error {
	start := time.Now()
	p.result.SizeMin = p.audience.Busy()
	_, err := provider.Follow(ctx, p, p.result.Instance, func(instance provider.Instance) bool {
		busy, held := p.audience.Busy(), time.Since(start)
		p.result.SizeMin, p.result.SizeMax = min(p.result.SizeMin, busy), max(p.result.SizeMax, busy)
		p.progress.Show(int64(held/time.Millisecond), int64(duration/time.Millisecond), "holding: %s busy by heartbeats, %s truly", comma(instance.Busy), comma(busy))
		return held >= duration
	})
	return err
}

func (p *provisioning) release(ctx context.Context) error {
	start := time.Now()
	err := p.ReleaseInstance(ctx, p.result.Instance)
	if err == nil {
		_, err = provider.Follow(ctx, p, p.result.Instance, func(instance provider.Instance) bool {
			left := instance.Busy + instance.Loading + instance.Leaving
			p.progress.Show(int64(left), int64(p.result.Requested), "dismantling: %s still to leave", comma(left))
			return false
		})
	}
	if !errors.Is(err, backend.ErrNotFound) {
		return err
	}
	p.result.ReleaseSeconds = time.Since(start).Seconds()
	p.look(ctx)
	return nil
}

// look notes the census. It is only for show, so a failure leaves the last figures.
func (p *provisioning) look(ctx context.Context) provider.Overview {
	overview, err := p.Overview(ctx)
	if err == nil {
		p.result.Audience, p.result.Heartbeats = overview.Audience, overview.Heartbeats
		p.result.Emulated = p.audience != nil || overview.Emulated > 0
	}
	return overview
}
