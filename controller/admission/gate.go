// Package admission decides which boxes may connect. It answers the auth callout of NATS
// servers, confines each box to its own subjects, keeps bans and owners, and
// disconnects a box that floods.
//
// It is not a stable API, and may change in any release.
package admission

import (
	"context"
	"encoding/hex"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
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
	// Forget drops a box from the census.
	Forget func(box.ID)
	Log    zerolog.Logger
}

// Gate is a station's admission, and its [box.Guard]. It is safe for concurrent use.
type Gate struct {
	config       Config
	issuer       nkeys.KeyPair
	secret       []byte // behind owners' tokens and passes
	keyID        string // changes with the secret
	registry     *kv.Bucket
	meter        *meter
	disconnector *disconnector
	sampledLog   zerolog.Logger // for what strangers can cause at will

	banning sync.Mutex
	bans    atomic.Pointer[map[box.ID]bool] // replaced whole, because every message reads it

	granting [256]sync.Mutex // by the first byte of a box's id
	grantsMu sync.RWMutex
	grants   map[box.ID]grant

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Open reads the stored bans and owners, and starts to admit boxes. The context
// bounds only the start.
func Open(ctx context.Context, config Config) (*Gate, error) {
	g := &Gate{
		meter: newMeter(), grants: map[box.ID]grant{},
		config: config, issuer: config.Keys.Issuer(), secret: config.Keys.TokenSecret("tokens " + config.EnrolToken),
		sampledLog: config.Log.Sample(&zerolog.BurstSampler{Burst: 5, Period: logPeriod}),
	}
	g.keyID = hex.EncodeToString(config.Keys.TokenSecret("key id " + config.EnrolToken)[:8])
	if err := g.load(ctx); err != nil {
		return nil, fmt.Errorf("reading bans and owners: %w", err)
	}
	var err error
	if g.disconnector, err = newDisconnector(config.System); err != nil {
		return nil, err
	}
	ctx, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	g.workers.Go(func() { g.disconnector.run(ctx, config.Forget) })
	if err := g.answerCallouts(ctx); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Close stops admitting. Boxes that are connected stay so.
func (g *Gate) Close() {
	g.stop()
	g.workers.Wait()
}
