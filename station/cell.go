package station

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/admission"
	"github.com/oddci/oddci/controller/link"
	"github.com/oddci/oddci/internal/gcpace"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/statedir"
	"github.com/oddci/oddci/provider"
)

// cellKeyFile has the key behind a cell's NATS users. It signs nothing that boxes or the centre trust.
const cellKeyFile = "cell.key"

// CellConfig is how a cell runs in a process of its own.
type CellConfig struct {
	Dir           string
	NATS          string  // the URLs of outside servers, in place of the embedded one
	Service       Service // its Listen, TLS and Addresses
	Centre        natsserver.Centre
	HeartbeatRate float64

	// Greeted is called once the centre has answered, before the cell reports to it. An error stops the cell.
	Greeted func(addresses []string, anchor []byte) error
	Log     zerolog.Logger
}

type cell struct {
	process
	CellConfig
	accounts string
}

// InitCell makes the key that a cell's directory lacks, and the file that its NATS servers include.
func InitCell(config CellConfig) error {
	c := newCell(config)
	defer c.close()
	return c.prepare()
}

// RunCell admits and counts boxes for a centre, and relays their tasks, until ctx ends.
func RunCell(ctx context.Context, config CellConfig) error {
	gcpace.Enable()
	c := newCell(config)
	defer c.close()
	if err := c.prepare(); err != nil {
		return err
	}
	if config.NATS == "" {
		if err := c.embed("", c.accounts); err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running, err := c.open(ctx)
	if err == nil {
		running.Run(ctx)
	} else if ctx.Err() != nil {
		return nil
	}
	return err
}

func newCell(config CellConfig) *cell {
	return &cell{process: process{config: Config{Dir: config.Dir, NATS: config.NATS, Service: &config.Service, Log: config.Log}}, CellConfig: config}
}

func (c *cell) prepare() error {
	if exists(filepath.Join(c.Dir, keyFile)) {
		return fmt.Errorf("%s holds a station's key, which no cell may have: give the cell a --dir of its own", c.Dir)
	}
	dir, err := statedir.Claim(c.Dir)
	if err != nil {
		return err
	}
	c.onClose(func() { _ = dir.Close() })
	if c.keys.Station, err = keys.LoadOrCreate(filepath.Join(c.Dir, cellKeyFile)); err != nil {
		return err
	}
	if c.accounts, err = c.keys.CellAccounts(c.Centre); err != nil {
		return err
	}
	return atomicwriter.WriteFile(filepath.Join(c.Dir, AccountsFile), []byte(c.accounts), 0o600)
}

func (c *cell) open(ctx context.Context) (*controller.Cell, error) {
	spoke, greeting, err := c.greetCentre(ctx)
	if err != nil {
		return nil, err
	}
	config := controller.CellConfig{Link: spoke, HeartbeatRate: c.HeartbeatRate, Log: c.Log}
	if config.Boxes, err = c.connect(natsserver.Boxes, "census"); err != nil {
		return nil, err
	}
	if config.Tasks, err = c.connect(natsserver.Boxes, "tasks"); err != nil {
		return nil, err
	}
	var running *controller.Cell // before the door opens
	door, err := c.newDoor(spoke, func(id box.ID) { running.Forget(id) })
	if err != nil {
		return nil, err
	}
	// As at the centre, a crowd that waits at a known port comes in only once all is ready.
	port := c.Service.Listen.Port()
	if port == 0 {
		if port, err = c.listen(); err != nil {
			return nil, err
		}
	}
	config.Guard, config.Addresses = door, c.Service.Addresses(port)
	if err := c.Greeted(config.Addresses, greeting.Anchor); err != nil {
		return nil, err
	}
	running = controller.NewCell(config)
	if err := running.Listen(ctx, func(id box.ID) { _ = door.Disconnect(ctx, id) }, provider.NewAudience(running).Answer); err != nil {
		return nil, err
	}
	if err := door.Open(); err != nil {
		return nil, err
	}
	c.onClose(door.Close)
	go spoke.Watch(ctx, door.Relink)
	_, err = c.listen()
	return running, err
}

func (c *cell) greetCentre(ctx context.Context) (spoke *link.Spoke, greeting link.Greeting, err error) {
	name, _, err := link.ParseToken(c.Centre.Token)
	if err != nil {
		return nil, greeting, err
	}
	conn, err := c.connect(natsserver.Link, "centre")
	if err == nil {
		err = checkPayload(conn)
	}
	if err == nil {
		spoke, err = link.NewSpoke(conn, name, c.Log)
	}
	if err == nil {
		greeting, err = spoke.Greet(ctx)
	}
	return spoke, greeting, err
}

func (c *cell) newDoor(spoke *link.Spoke, forget func(box.ID)) (_ *admission.Door, err error) {
	config := admission.DoorConfig{Authority: spoke, Issuer: c.keys.Issuer(), Forget: forget, Log: c.Log}
	if config.Requests, err = c.connect(natsserver.Gate, "admission"); err != nil {
		return nil, err
	}
	if config.System, err = c.connect(natsserver.System, "bans"); err != nil {
		return nil, err
	}
	return admission.NewDoor(config)
}
