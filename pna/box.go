package pna

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/notify"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/agent"
	"github.com/oddci/oddci/pna/internal/cpuspeed"
	"github.com/oddci/oddci/pna/internal/hostfault"
	"github.com/oddci/oddci/pna/monitor"
	"github.com/oddci/oddci/pna/piececache"
	"github.com/oddci/oddci/pna/worker"
)

// Box is one real box. Its methods are safe for concurrent use.
type Box struct {
	config  Config
	id      box.ID
	files   *files
	sandbox *sandbox
	pieces  *piececache.Cache
	agent   *agent.Agent
	link    *uplink.Link

	control    atomic.Pointer[wire.Control]
	pause      pause
	hasGarbage atomic.Bool // from work that has ended
	heard      notify.Signal
	changed    notify.Signal // it has turned busy, or gone out of service
}

// Open takes the box's directory and, at the first start, makes its key. On a disk that
// is full or read-only the box opens all the same, and is out of service until that has passed.
func Open(config Config) (*Box, error) {
	attributes, err := config.attributes(cpuspeed.MFLOPS())
	if err != nil {
		return nil, err
	}
	b := &Box{config: config, heard: notify.New(), changed: notify.New()}
	if b.files, err = openFiles(config, time.Now()); err != nil {
		return nil, err
	}
	b.id = box.KeyID(keys.Public(b.files.key))
	b.sandbox = &sandbox{box: b, unsettled: notify.New()}
	b.pieces = piececache.Open(piececache.Config{Dir: filepath.Join(config.Dir, piecesDir), Limit: config.CacheSize, TrimUnpacked: b.sandbox.trim})
	b.link = uplink.NewLink(b.files.key, uplink.Token{Value: config.Token, File: config.TokenFile}, b.config.Log)
	b.agent = agent.New(agent.Config{
		Trust: b.config.Trust, Latest: b.files.state.Position, Boot: b.files.state.Boot, Rand: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		Boxes: 1, Expected: b.config.Token == "", Prepare: b.sandbox.Prepare, Run: worker.RunIn(b.sandbox), Slots: b.config.Cores,
		Pieces: frugalCache{b.pieces}, CacheFailed: b.sandbox.cacheFailed, Publish: b.link.Publish, Heard: b.hear, Moved: b.moved, Log: b.config.Log,
	})
	b.agent.Do(func(_ time.Time, group *monitor.Group) { group.Add(b.id, attributes, true) })
	b.applyPause()

	if err = b.files.store(wire.Position{}); err == nil {
		err = b.sandbox.open()
	}
	if hostfault.Is(err) {
		b.sandbox.checked(work{}, err)
	} else if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Status returns the box's id and attributes, and what it is doing.
func (b *Box) Status() (status box.Status) {
	b.agent.Do(func(_ time.Time, group *monitor.Group) { status, _ = group.Box(0) })
	return status
}

// RunTask waits until the box has been woken, and runs one task on that image.
// It needs [Box.Run] beside it, and no station.
func (b *Box) RunTask(ctx context.Context, task box.Task) (box.Outcome, error) {
	for {
		if fault := b.sandbox.fault.Load(); fault != nil {
			return box.Outcome{}, fmt.Errorf("the box is out of service: %w", *fault)
		}
		var program box.Program
		var busy bool
		b.agent.Do(func(_ time.Time, group *monitor.Group) { _, program, busy = group.Program(b.id) })
		if busy {
			outcome, err := b.sandbox.Run(ctx, program, task)
			if !errors.Is(err, piececache.ErrLost) {
				return outcome, err
			}
		}
		select {
		case <-ctx.Done():
			return box.Outcome{}, context.Cause(ctx)
		case <-b.changed:
		}
	}
}

// Close stops the sandboxes and gives up the directory. Call it after Run has returned.
func (b *Box) Close() error { return errors.Join(b.sandbox.close(), b.files.close()) }

func (b *Box) hear(control *wire.Control) {
	b.control.Store(control)
	b.heard.Notify()
}

var stateMessages = map[box.State]string{
	box.Idle:    "idle: waiting for a wakeup",
	box.Loading: "wakeup: this box's ticket is drawn, loading the image",
	box.Busy:    "busy: the image is in the sandbox, ready for tasks",
	box.Paused:  "paused: no task runs",
}

func (b *Box) moved(_ box.ID, _, to box.State) {
	b.config.Log.Info().Msg(stateMessages[to])
	if to == box.Busy {
		b.changed.Notify()
	}
	if !to.Member() {
		b.hasGarbage.Store(true)
	}
}
