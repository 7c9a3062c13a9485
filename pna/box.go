package pna

import (
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/agent"
	"github.com/oddci/oddci/internal/bell"
	"github.com/oddci/oddci/internal/benchmark"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/monitor"
	"github.com/oddci/oddci/internal/statedir"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/dve"
)

// Box is one real box. Its methods are safe for concurrent use.
type Box struct {
	config  Config
	id      box.ID
	dir     *statedir.Dir
	state   state
	sandbox *dve.Pool
	agent   *agent.Agent
	link    *uplink.Link

	control  atomic.Pointer[wire.Control]
	withheld atomic.Bool
	littered atomic.Bool // with the memory of work that has ended
	heard    bell.Bell
	busy     bell.Bell
}

// Open takes the box's directory and, at the first start, makes its key.
func Open(config Config) (*Box, error) {
	attributes, err := config.attributes(benchmark.MFLOPS())
	if err != nil {
		return nil, err
	}
	b := &Box{config: config, heard: bell.New(), busy: bell.New()}
	if b.dir, err = statedir.Claim(config.Dir); err != nil {
		return nil, err
	}
	if err := b.open(attributes); err != nil {
		return nil, errors.Join(err, b.dir.Close())
	}
	return b, nil
}

func (b *Box) open(attributes *box.Attributes) error {
	key, err := keys.LoadOrCreate(filepath.Join(b.config.Dir, keyFile))
	if err != nil {
		return err
	}
	b.id = box.KeyID(keys.Public(key))
	if b.state, err = bootState(b.config); err != nil {
		return err
	}
	b.sandbox, err = dve.NewPool(dve.Options{
		Workers: b.config.Cores, Dir: b.dir.Scratch, CacheSize: b.config.CacheSize,
		MaxMemory: b.config.Memory / int64(b.config.Cores), LowPriority: true, AllowNative: b.config.AllowNative,
	})
	if err != nil {
		return err
	}
	b.link = uplink.NewLink(key, b.config.Token, b.config.Log)
	b.agent = agent.New(agent.Config{
		Trust: b.config.Trust, Serial: b.state.Serial, Boot: b.state.Boot, Rand: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		Boxes: 1, Expected: b.config.Token == "", Sandbox: b.sandbox, Slots: b.config.Cores,
		Publish: b.link.Publish, Heard: b.hear, Moved: b.moved, Log: b.config.Log,
	})
	b.agent.Do(func(_ time.Time, group *monitor.Group) { group.Add(b.id, attributes, true) })
	b.applyOwnersWish()
	return nil
}

// Status returns the box's id and attributes, and what it is doing.
func (b *Box) Status() (status box.Status) {
	b.agent.Do(func(_ time.Time, group *monitor.Group) { status, _ = group.Box(0) })
	return status
}

// Pause stops the box's tasks and takes it out of its instance, as when the
// television is in use. With false it gives the box back.
func (b *Box) Pause(paused bool) {
	b.withheld.Store(paused)
	b.applyOwnersWish()
}

func (b *Box) applyOwnersWish() {
	b.agent.Do(func(now time.Time, group *monitor.Group) {
		group.Pause(now, 0, b.withheld.Load() || !b.config.Hours.Include(now))
	})
}

// RunTask waits until the box has been woken, and runs one task on that image.
// It needs [Box.Run] beside it, and no station.
func (b *Box) RunTask(ctx context.Context, task box.Task) (box.Outcome, error) {
	for {
		var program box.Program
		var busy bool
		b.agent.Do(func(_ time.Time, group *monitor.Group) { _, program, busy = group.Program(b.id) })
		if busy {
			return b.sandbox.Run(ctx, program, task)
		}
		select {
		case <-ctx.Done():
			return box.Outcome{}, context.Cause(ctx)
		case <-b.busy:
		}
	}
}

// Close stops the sandboxes and gives up the directory. Call it after Run has returned.
func (b *Box) Close() error { return errors.Join(b.sandbox.Close(), b.dir.Close()) }

func (b *Box) hear(control *wire.Control) {
	b.control.Store(control)
	b.heard.Ring()
}

var stateStories = map[box.State]string{
	box.Idle:    "idle: waiting for a wakeup",
	box.Loading: "wakeup: this box's ticket is drawn, loading the image",
	box.Busy:    "busy: the image is in the sandbox, ready for tasks",
	box.Paused:  "paused: no task runs",
}

func (b *Box) moved(_ box.ID, _, to box.State) {
	b.config.Log.Info().Msg(stateStories[to])
	if to == box.Busy {
		b.busy.Ring()
	}
	if !to.Member() {
		b.littered.Store(true)
	}
}
