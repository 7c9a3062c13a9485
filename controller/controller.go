package controller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/instances"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/wire"
)

// The queue of heartbeats holds some seconds of them, up to a limit.
const queueSeconds, queuedBytes, maxQueue = 6, 256, 4_000_000

// Controller runs one broadcast. It is safe for concurrent use.
type Controller struct {
	config     Config
	publisher  *instances.Publisher
	heartbeats *nats.Subscription
	edition    atomic.Pointer[Edition]

	// Once the controller is open, only the publisher's driver changes these.
	store  *store
	air    *onair.Air
	images *imageStore
}

// Open restores the stored instances, commits a new serial, which ends any
// other controller on the same store, and starts to count heartbeats. Call
// [Controller.Run] next.
func Open(ctx context.Context, config Config) (*Controller, error) {
	if config.Boxes == nil || config.JetStream == nil {
		return nil, errors.New("a controller needs Config.Boxes and Config.JetStream")
	}
	if err := config.complete(); err != nil {
		return nil, err
	}
	store, last, err := openStore(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("opening the controller's state in JetStream: %w", err)
	}
	if config.Rehearsal && last.Serial > 0 && !last.Rehearsal {
		return nil, ErrOccupied
	}
	c := &Controller{config: config, store: store, air: onair.New(config.air(), last.Versions)}
	if err := c.restore(ctx, last.State); err != nil {
		return nil, fmt.Errorf("restoring instances: %w", err)
	}
	if err := c.publisher.Tick(ctx); err != nil {
		return nil, err
	}
	// Only the commit shows that this controller is the one to write.
	if err := c.images.takeOver(ctx, last.Digests()); err != nil {
		return nil, fmt.Errorf("taking over the stored images: %w", err)
	}
	c.heartbeats, err = config.Boxes.Subscribe(wire.Beats.Wildcard(wire.AllRealms), c.heartbeatHandler())
	if err != nil {
		return nil, err
	}
	// Heartbeats wait while a large census is walked, which is no reason to drop them.
	queue := max(int(min(config.HeartbeatRate*queueSeconds, maxQueue)), nats.DefaultSubPendingMsgsLimit)
	return c, errors.Join(c.heartbeats.SetPendingLimits(queue, queue*queuedBytes), config.Boxes.Flush())
}

func (c *Controller) restore(ctx context.Context, last instances.State) (err error) {
	c.images, err = openImageStore(ctx, c.config)
	if err != nil {
		return err
	}
	lost := map[uuid.UUID]error{}
	for _, record := range last.Instances {
		err := c.images.check(ctx, record.Image)
		if blobstore.IsLost(err) {
			lost[record.ID] = err
			c.config.Log.Error().Stringer("instance", record.ID).Msg(instances.LostImage(err))
		} else if err != nil {
			return err
		}
	}
	registry, err := instances.NewRegistry(time.Now(), instances.Config{
		Census: census.Config{HeartbeatRate: c.config.HeartbeatRate, Audience: c.config.Audience, Reset: c.sendReset},
		Remote: len(c.config.Addresses) > 0, Last: last, Lost: lost,
	})
	c.publisher = instances.NewPublisher(registry, driver{c})
	return err
}

func (c *Controller) sendReset(id box.ID, reset wire.Reset) {
	// A lost reset is sent again in answer to the box's next heartbeat.
	_ = c.config.Boxes.Publish(wire.Resets.Subject(id), reset.Append(nil))
}

func (c *Controller) heartbeatHandler() nats.MsgHandler {
	log := c.config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	return func(message *nats.Msg) {
		id, ok := wire.BoxOf(message.Subject)
		if !ok {
			return
		}
		r := c.publisher.Lock()
		defer c.publisher.Unlock()
		if guard := c.config.Guard; guard != nil {
			// Asking under the lock keeps a late heartbeat from undoing Forget.
			guard.Charge(id, message.Size())
			if !guard.Admits(id) {
				return
			}
		}
		if err := r.Census.Hear(id, message.Data); err != nil {
			log.Warn().Stringer("box", id).Msg("ignoring a malformed heartbeat")
		}
	}
}

// briefLag is how long the station may be behind before that is logged. The first burst of a crowd causes such a lag.
const briefLag = time.Second

// Run keeps instances at their sizes until ctx ends. If it returns [ErrSuperseded],
// stop transmitting at once.
func (c *Controller) Run(ctx context.Context) error {
	defer func() { _ = c.heartbeats.Unsubscribe() }()
	log := c.config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})
	ticker := time.NewTicker(census.TickEvery)
	defer ticker.Stop()
	behind, caughtUp := false, time.Now()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		err := c.publisher.Tick(ctx)
		if errors.Is(err, ErrSuperseded) {
			return err
		}
		if err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Msg("the last control file stays on air")
		}
		switch census := c.Census(); {
		case census.Behind && !behind && time.Since(caughtUp) > briefLag:
			c.config.Log.Warn().Int("waiting", census.HeartbeatsWaiting).Int("dropped", census.HeartbeatsDropped).
				Msg("the station is behind with heartbeats: its census is out of date and it wakes no box until it has caught up. If this recurs, lower --heartbeat-rate")
			behind = true
		case !census.Behind:
			if behind {
				c.config.Log.Info().Msg("the station has caught up with heartbeats")
			}
			behind, caughtUp = false, time.Now()
		}
	}
}
