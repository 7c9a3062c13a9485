package controller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/controller/instances"
	"github.com/oddci/oddci/controller/link"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/blobstore"
)

// Controller runs one broadcast. It is safe for concurrent use.
type Controller struct {
	*audience
	config    Config
	publisher *instances.Publisher
	hub       *link.Hub // nil without [Config.Cells]
	edition   atomic.Pointer[Edition]

	// Once the controller is open, only the publisher's driver changes these.
	store  *store
	airs   []*onair.Air // one for each channel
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
	if last.Rehearsal { // its cells ended with it
		last.Cells = nil
	}
	c := &Controller{config: config, store: store, audience: &audience{conn: config.Boxes, guard: config.Guard, log: config.Log}}
	for i, channel := range config.channels() {
		air, versions := config.air(), last.Versions
		if i > 0 {
			air.Channel, air.Bitrate, air.PID, versions = uint8(i), channel.Bitrate, 0, last.Channels[channel.Name]
		}
		c.airs = append(c.airs, onair.New(air, versions))
	}
	if config.Cells != nil {
		c.hub = link.NewHub(link.HubConfig{Conn: config.Link, Gate: config.Cells, Greeting: link.Greeting{Anchor: config.Anchor}, Hear: c.hearCell, Log: config.Log})
	}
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
	if err := c.listen(config.HeartbeatRate); err != nil || c.hub == nil {
		return c, err
	}
	return c, c.hub.Update()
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
	registry, err := instances.NewRegistry(time.Now(), instances.Config{Centre: c.centreConfig(), Last: last, Lost: lost})
	if err != nil {
		return err
	}
	c.publisher = instances.NewPublisher(registry, driver{c})
	c.lock, c.census = c.publisher.Locker(), registry.Centre.Own
	return nil
}

func (c *Controller) centreConfig() centre.Config {
	config := centre.Config{
		Census: census.Config{HeartbeatRate: c.config.HeartbeatRate, Reset: c.sendReset}, Shards: *c.config.Shards,
		Audience: c.config.Audience, Remote: len(c.config.Addresses) > 0, Probe: len(c.config.Channels) > 0,
		Send: func(box.Shards, *census.Directive) {}, Routed: func(*centre.Routes) {},
	}
	if c.hub != nil {
		config.Census.Guest, config.Send, config.Routed = c.config.Cells.Guest, c.hub.Direct, c.hub.SetRoutes
	}
	return config
}

// Run keeps instances at their sizes until ctx ends. If it returns [ErrSuperseded],
// stop transmitting at once.
func (c *Controller) Run(ctx context.Context) error {
	defer func() { _ = c.heartbeats.Unsubscribe() }()
	if c.hub != nil {
		defer c.hub.Close()
	}
	log := c.config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})
	healths, dark := map[box.Shards]centre.Health{}, map[string]bool{}
	for ticks, seconds := time.Tick(census.TickEvery), time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-seconds:
			c.logCells(healths)
			c.logChannels(dark)
		case <-ticks:
		}
		if c.hub != nil {
			if err := c.hub.Update(); err != nil {
				return fmt.Errorf("listening to the cells: %w", err)
			}
		}
		err := c.publisher.Tick(ctx)
		if errors.Is(err, ErrSuperseded) {
			return err
		}
		if err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Msg("the last control file stays on air")
		}
		totals := c.publisher.Lock().Centre.Totals()
		c.publisher.Unlock()
		c.logLag(totals)
	}
}
