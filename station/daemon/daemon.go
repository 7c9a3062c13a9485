// Package daemon keeps a station on air: it plays the stream to its outputs, serves
// the HTTP API, and starts over when another station has taken its place or its
// disk has been full.
//
// It is not a stable API, and may change in any release.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/oddci/oddci/backend/engine"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/internal/statedir"
	"github.com/oddci/oddci/provider/httpapi"
	"github.com/oddci/oddci/provider/join"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

const reopenAfter = time.Second

// Config is how a station is served.
type Config struct {
	Station   station.Config // the daemon sets its Service
	Network   Network
	MaxUpload int64 // bytes of one blob

	Join         join.Policy
	PassLifetime time.Duration // of a tab's pass; the default is an hour
	HbbTV        HbbTV

	To       []string
	Channels []string // the address of each of the controller's further channels
	From     string   // a multiplex to insert into
	Program  uint16   // of it; 0 is the first
	AIT      tsmux.AITPolicy
	Audience emulator.Config // of Size 0 for none

	// Listening is called once, when the station first goes on air or stands by.
	Listening func(Addresses) error
}

// Addresses say where a station is reached.
type Addresses struct {
	URL      string   `json:"url"`
	NATS     []string `json:"nats"`
	Trust    string   `json:"trust"`
	Standby  bool     `json:"standby"`
	JoinLink string   `json:"join_link,omitempty"` // works once, for the operator's own tab
}

// SettingError is a fault that the operator's settings have to correct.
type SettingError struct{ error }

func (e SettingError) Unwrap() error { return e.error }

type daemon struct {
	Config
	plan         *plan
	server       *httpServer
	link         *join.Link
	transmitters []*transmitter // one for each channel, once the station has first opened
	// paired is set once another station is known to share the lease.
	paired    atomic.Bool
	fail      context.CancelCauseFunc
	announced sync.Once
	url       io.Closer
	served    bool
}

// Run serves until ctx ends, or until something fails that waiting cannot fix.
func Run(ctx context.Context, config Config) (err error) {
	config.Station.Backend.MaxUnpacked = cmp.Or(config.MaxUpload, httpapi.DefaultMaxUpload)
	d := &daemon{Config: config, link: join.NewLink()}
	if d.Station.NATS != "" && d.Network.NATSWebSocket == "" {
		d.Join = join.Off // no tab could report
	}
	if d.plan, err = config.Network.plan(config.Station.NATS); err != nil {
		return SettingError{err}
	}
	if err := cmp.Or(checkStreams(config.From, slices.Concat(config.To, config.Channels)), d.prepareHbbTV()); err != nil {
		return SettingError{err}
	}
	if d.server, err = listen(d.plan, config.Station.Log); err != nil {
		return SettingError{err}
	}
	defer d.server.close()
	defer func() {
		for _, t := range d.transmitters {
			t.close()
		}
		if d.url != nil {
			_ = d.url.Close()
		}
	}()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	d.fail = fail
	d.Station.Controller.Anchor = d.plan.anchor
	d.Station.Service = &station.Service{Listen: d.plan.natsListen, TLS: d.plan.natsTLS, Addresses: d.addresses, AdmitsTab: d.Join.Admits, StandingBy: func() {
		d.Station.Log.Info().Msg("standing by: another station holds the lease")
		d.server.refuse("this station is standing by")
		d.served = true
		if err := d.announce(d.addresses(0), true); err != nil {
			fail(err)
		}
	}}
	d.Station.Service.Paired = d.notePaired
	for {
		err = d.serve(ctx)
		if ctx.Err() != nil {
			return ignoreCancel(context.Cause(ctx))
		}
		if !d.transient(err) {
			return err
		}
		if errors.Is(err, controller.ErrSuperseded) && d.Station.NATS != "" {
			d.notePaired()
		}
		d.Station.Log.Warn().Err(err).Msg("off air; starting over")
		select {
		case <-ctx.Done():
		case <-time.After(reopenAfter):
		}
	}
}

func ignoreCancel(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// transient reports whether the station may well open at another try.
func (d *daemon) transient(err error) bool {
	if errors.Is(err, station.ErrStorage) || errors.Is(err, controller.ErrSuperseded) || errors.Is(err, engine.ErrSuperseded) {
		return true
	}
	_, refused := errors.AsType[*jetstream.APIError](err)
	unanswered := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) ||
		errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse)
	// Servers that were never reached are more likely misspelt than down.
	return d.Station.NATS != "" && (refused || unanswered || d.served && errors.Is(err, nats.ErrNoServers))
}

func (d *daemon) addresses(port uint16) []string {
	if service := d.Station.Service; port != 0 { // boxes find the station there again
		service.Listen = netip.AddrPortFrom(service.Listen.Addr(), port)
	}
	return d.plan.addresses(port)
}

func (d *daemon) announce(direct []string, standby bool) (err error) {
	d.announced.Do(func() {
		if d.url, err = statedir.PublishURL(d.Station.Dir, d.server.url); err != nil { // a full disk must not stop the station
			d.Station.Log.Warn().Err(err).Msg("commands on this machine will need ODDCI_TOKEN")
		}
		addresses := Addresses{URL: d.server.url, NATS: direct, Trust: filepath.Join(d.Station.Dir, station.TrustFile), Standby: standby}
		if d.Join != join.Off {
			addresses.JoinLink = d.link.URL(d.server.url)
		}
		err = d.Listening(addresses)
	})
	return err
}

// serve opens the station, and keeps it on air until it stops.
func (d *daemon) serve(ctx context.Context) error {
	s, err := station.Open(ctx, d.Station)
	if err != nil {
		return err
	}
	defer s.Close()
	d.served = true
	if err := d.transmit(ctx, s); err != nil {
		return err
	}
	defer d.setStation(nil)
	ctx, stop := context.WithCancel(ctx)
	running, ctx := errgroup.WithContext(ctx)
	err = d.start(ctx, running, s)
	if err != nil {
		stop()
	}
	defer stop()
	defer d.server.refuse("this station is off air")
	return errors.Join(err, running.Wait())
}

func (d *daemon) start(ctx context.Context, running *errgroup.Group, s *station.Station) error {
	running.Go(func() error { return s.Run(ctx) })
	if d.Audience.Size > 0 {
		audience, err := s.NewAudience(d.Audience)
		if err != nil {
			return err
		}
		air, antenna, err := station.NewAntenna()
		if err != nil {
			return err
		}
		tuner := playout.NewOutput("the emulated audience", func() (io.WriteCloser, error) { return antenna, nil }, false, d.Station.Log)
		d.transmitters[0].audience.Store(tuner)
		context.AfterFunc(ctx, func() {
			d.transmitters[0].audience.CompareAndSwap(tuner, nil)
			tuner.Close()
		})
		running.Go(func() error {
			defer air.Close()
			return audience.Watch(ctx, air)
		})
	}

	handler, err := d.handler(ctx, s)
	if err != nil {
		return err
	}
	d.server.open(ctx, handler, s.Health)
	var shown []string
	for _, address := range slices.Concat(d.To, d.Channels) {
		shown = append(shown, tsio.Redact(address))
	}
	d.Station.Log.Info().Strs("to", shown).Msg("on air")
	return d.announce(s.Addresses, false)
}
