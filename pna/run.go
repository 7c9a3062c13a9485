package pna

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/monitor"
	"github.com/oddci/oddci/tsmux"
)

// Lost files are written again, and the owner's hours looked at, this often.
const upkeepEvery = 5 * time.Second

var errEndedEarly = errors.New("the stream ended before the image was whole: loop it, or record for longer")

// Run follows the transport stream until ctx ends, and then signs off. If the
// stream ends first, the box goes on by the last control file, provided that it
// has heard one and is not waiting for an image. Call Run once, and close the
// stream after it, since a read may still be under way.
func (b *Box) Run(ctx context.Context, stream io.Reader) (err error) {
	b.config.Log.Info().Stringer("box", b.id).Msg("tuning in")
	running, stop := context.WithCancel(context.Background())
	var monitors sync.WaitGroup
	monitors.Go(func() { b.agent.Run(running) })
	monitors.Go(func() { b.sandbox.watch(running) })
	defer func() {
		b.agent.Do(func(now time.Time, group *monitor.Group) { group.SignOff(now, 0) })
		stop()
		monitors.Wait()
		b.link.Close()
		err = errors.Join(err, b.files.store(b.position()))
	}()

	ended := make(chan error, 1)
	go func() { ended <- b.tune(stream) }()
	upkeep := time.NewTicker(upkeepEvery)
	defer upkeep.Stop()
	var last *wire.Control
	stored, streamEnded := true, false
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-ended:
			if ctx.Err() == nil && err != nil {
				return err
			}
			streamEnded = true
		case <-b.heard:
			control := b.control.Load()
			b.explain(last, control)
			b.link.Follow(control, b.agent)
			last = control
		case now := <-upkeep.C:
			if streamEnded && b.agent.Loading() { // for a piece that the cache has lost since
				return errEndedEarly
			}
			b.applyPause()
			if b.hasGarbage.Swap(false) {
				b.shrink()
			}
			err := b.files.store(b.files.due(now, b.position()))
			if err != nil && stored {
				monitors.Go(func() { b.noteUnstored(running, err) })
			}
			stored = err == nil
		}
	}
}

func (b *Box) shrink() {
	debug.FreeOSMemory() // an idle box makes too little garbage to start a collection
	if b.config.OnIdle != nil && !b.Status().State.Member() {
		b.config.OnIdle()
	}
}

func (b *Box) tune(stream io.Reader) error {
	packets := tsmux.NewReader(stream)
	packet, err := packets.Next()
	for ; err == nil; packet, err = packets.Next() {
		b.agent.Tune(packet[:])
	}
	switch control := b.control.Load(); {
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("the tuner: %w", err)
	case control == nil:
		return errors.New("the stream ended without a current control file from the trusted station: check the tuner and the key")
	case b.agent.Loading():
		return errEndedEarly
	case b.config.Token == "" && !b.wokenBy(control):
		return errors.New("the stream ended without a wakeup for this box")
	}
	return nil
}

func (b *Box) wokenBy(control *wire.Control) bool {
	status := b.Status()
	for i := range control.Orders {
		if control.Orders[i].Wakes(b.id, status.Attributes) {
			return true
		}
	}
	return status.State.Member()
}

// explain tells of the first control file, and of each instance that this box cannot serve.
func (b *Box) explain(last, control *wire.Control) {
	log, attributes := b.config.Log, b.Status().Attributes
	if last == nil {
		log.Info().Uint64("serial", control.Serial).Int("instances", len(control.Orders)).Msg("signature: the control file is from the trusted station")
	}
	for i := range control.Orders {
		order := &control.Orders[i]
		if last != nil && last.Order(order.Instance) != nil {
			continue
		}
		if _, runnable := order.Image.PlatformFor(attributes); !runnable {
			log.Info().Stringer("instance", order.Instance).Msg("ignoring an instance: it has no build that this box may run")
		} else if !order.Require.MetBy(attributes) {
			log.Info().Stringer("instance", order.Instance).Stringer("require", order.Require).Msg("ignoring an instance: this box does not meet its requirements")
		}
	}
}

// position returns that of the last control file, or the zero one.
func (b *Box) position() wire.Position {
	if control := b.control.Load(); control != nil {
		return control.Position()
	}
	return wire.Position{}
}

// noteUnstored has a box that cannot write find out why before it is woken. One that
// is at work goes on, since its tasks may need no disk.
func (b *Box) noteUnstored(ctx context.Context, err error) {
	b.config.Log.Warn().Err(err).Msg("cannot store the box's key and counters: it keeps them in memory, and tries again")
	if b.Status().State == box.Idle {
		b.sandbox.check(ctx, work{})
	}
}
