// Package admission decides which boxes and cells may connect. Each cell has a [Door]. Behind them
// all is the station's one [Gate], which checks tokens and keeps bans and owners.
//
// It is not a stable API, and may change in any release.
package admission

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/link"
	"github.com/oddci/oddci/internal/kv"
	"github.com/oddci/oddci/internal/natsserver"
)

// Config is what a gate works with.
type Config struct {
	Keys       natsserver.Keys
	EnrolToken string // admits real boxes; replacing it also voids owners' tokens and passes
	FleetToken string // admits emulated audiences

	Requests  *nats.Conn // in the account natsserver.Gate
	System    *nats.Conn // in the account natsserver.System
	JetStream jetstream.JetStream
	Replicas  int
	Fence     kv.Fence

	// Operator names the account whose boxes are the operator's own.
	Operator string
	// Enrolment returns the salt of an account's tokens, which are void once that changes,
	// and whether the account may lend boxes now. It is asked for each of their messages.
	Enrolment func(owner string) (salt string, mayLend bool)
	// AdmitsTab reports whether a lender's passes are taken. With nil, none is.
	AdmitsTab func(Lender) bool
	// Televisions takes the passes of HbbTV sets, whatever AdmitsTab says.
	Televisions bool
	// Serves reports whether a box belongs to the centre's own cell by its shard. With nil, all do.
	Serves func(box.ID) bool
	// Forget drops a box from the census.
	Forget func(box.ID)
	Log    zerolog.Logger
}

// Gate is a station's admission, with the door of its own cell. It is safe for concurrent use.
type Gate struct {
	*Door
	config   Config
	secret   []byte // behind owners' tokens and passes
	keyID    string // changes with the secret
	registry *kv.Bucket

	naming sync.Mutex
	cells  atomic.Pointer[map[box.Shards]link.Name]

	banning sync.Mutex
	bans    atomic.Pointer[link.Bans] // replaced whole, because every message reads it

	granting [256]sync.Mutex // by the first byte of a box's id
	grantsMu sync.RWMutex
	grants   map[box.ID]grant
}

// Open reads the stored bans, owners and cells, and starts to admit boxes. The context
// bounds only the start.
func Open(ctx context.Context, config Config) (_ *Gate, err error) {
	g := &Gate{
		config: config, secret: config.Keys.TokenSecret("tokens " + config.EnrolToken),
		grants: map[box.ID]grant{},
	}
	g.keyID = hex.EncodeToString(config.Keys.TokenSecret("key id " + config.EnrolToken)[:8])
	if err := g.load(ctx); err != nil {
		return nil, fmt.Errorf("reading bans and owners: %w", err)
	}
	g.Door, err = NewDoor(DoorConfig{
		Authority: g, Issuer: config.Keys.Issuer(), Requests: config.Requests, System: config.System,
		CheckCell: g.checkCell, Forget: config.Forget, Log: config.Log,
	})
	if err != nil {
		return nil, err
	}
	return g, g.Open()
}

// Decide implements [Authority] for the centre's own cell, which also takes every tab and television.
func (g *Gate) Decide(ctx context.Context, applicant link.Applicant) link.Decision {
	return g.decide(ctx, applicant, func(guest bool) bool { return guest || g.config.Serves == nil || g.config.Serves(applicant.Box) })
}

// DecideForCell is [Gate.Decide] for another cell, which may or may not serve the box's shard.
func (g *Gate) DecideForCell(ctx context.Context, applicant link.Applicant, serves bool) link.Decision {
	return g.decide(ctx, applicant, func(guest bool) bool { return serves && !guest })
}

func (g *Gate) decide(ctx context.Context, applicant link.Applicant, belongs func(guest bool) bool) link.Decision {
	if same(applicant.Token, g.config.FleetToken) {
		return link.Decision{Fleet: true}
	}
	id, now := applicant.Box, time.Now()
	granted, expires, err := g.checkToken(applicant.Token, id, now)
	switch {
	case err != nil:
	case g.Banned(id) || g.meter.shut(now, id):
		err = errShutOut
	case !belongs(granted.isGuest()):
		err = errors.New("it belongs to another cell")
	default:
		err = g.setGrant(ctx, id, granted)
	}
	if err != nil {
		return link.Decision{Refusal: err.Error()}
	}
	return link.Decision{Expires: expires}
}

// Refuses implements [Authority].
func (g *Gate) Refuses(id box.ID) bool { return g.Banned(id) || g.revoked(id) }
