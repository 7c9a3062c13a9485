package admission

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/link"
)

// Authority decides whom a door lets in. It is the station's [Gate], or a cell's link to that.
type Authority interface {
	Decide(context.Context, link.Applicant) link.Decision
	// Refuses reports whether a box that was let in has been banned since, or has lost its token. It reads only memory.
	Refuses(box.ID) bool
}

// DoorConfig is what a door works with.
type DoorConfig struct {
	Authority Authority
	Issuer    nkeys.KeyPair
	Requests  *nats.Conn // in the account natsserver.Gate
	System    *nats.Conn // in the account natsserver.System

	// CheckCell reports whether a token admits a cell. With nil, none does.
	CheckCell func(token string) bool
	// Forget drops a box from the census.
	Forget func(box.ID)
	Log    zerolog.Logger
}

// Door is one cell's admission, and its [box.Guard]. It answers the auth callout of the cell's
// NATS servers, confines each box to its own subjects, and disconnects one that floods. It is
// safe for concurrent use.
type Door struct {
	config       DoorConfig
	meter        *meter
	disconnector *disconnector
	sampledLog   zerolog.Logger // for what strangers can cause at will

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// NewDoor returns a door that answers nobody yet.
func NewDoor(config DoorConfig) (d *Door, err error) {
	d = &Door{config: config, meter: newMeter(), sampledLog: config.Log.Sample(&zerolog.BurstSampler{Burst: 5, Period: logPeriod})}
	d.disconnector, err = newDisconnector(config.System)
	return d, err
}

// Open starts to admit boxes.
func (d *Door) Open() error {
	ctx, stop := context.WithCancel(context.Background())
	d.stop = stop
	d.workers.Go(func() { d.disconnector.run(ctx, d.config.Forget) })
	err := d.answerCallouts(ctx)
	if err != nil {
		d.Close()
	}
	return err
}

// Close stops admitting. Boxes that are connected stay so.
func (d *Door) Close() {
	d.stop()
	d.workers.Wait()
}

// Disconnect ends a box's connections, and drops it from the census.
func (d *Door) Disconnect(ctx context.Context, id box.ID) error {
	select {
	case d.disconnector.queue <- id:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Relink ends the leaf connections of a cell's servers, which then dial the centre again.
func (d *Door) Relink() {
	_ = d.config.System.PublishRequest(leafSubject, d.disconnector.found.Subject, nil) // the caller tries again
}

// Admits implements [box.Guard].
func (d *Door) Admits(id box.ID) bool {
	return !d.config.Authority.Refuses(id) && (id.Emulated() || !d.meter.shut(time.Now(), id))
}

// Charge implements [box.Guard]. Emulated boxes are the operator's own, and share
// their connections, so they are not metered.
func (d *Door) Charge(id box.ID, bytes int) {
	if id.Emulated() {
		return
	}
	refused := d.config.Authority.Refuses(id)
	if !d.meter.charge(time.Now(), id, bytes, refused) {
		return
	}
	d.disconnector.disconnect(id)
	if !refused {
		d.sampledLog.Warn().Stringer("box", id).Msgf("a box is flooding, and is shut out for %v", floodPenalty)
	}
}
