package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/tsmux/tsio"
)

// playoutDir, in the state directory, keeps the versions of the tables.
const playoutDir = "playout"

// transmitter runs one channel's playout engine, which outlives each restart of the station inside the process.
type transmitter struct {
	daemon   *daemon
	channel  int
	from     string // the multiplex that it inserts into, if any
	engine   *playout.Engine
	outputs  playout.Outputs
	station  atomic.Pointer[station.Station] // nil while it starts over
	audience atomic.Pointer[playout.Output]
	stale    bool
	stop     context.CancelFunc
	done     chan struct{}
}

// checkStreams refuses addresses that cannot be right, and touches no file.
func checkStreams(from string, to []string) error {
	source, err := os.Stat(from)
	if from != "" && from != tsio.Stdio && !tsio.IsNetwork(from) && err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	for i, address := range to {
		if slices.Contains(to[:i], address) {
			return fmt.Errorf("--to names %s twice", tsio.Redact(address))
		}
		target, _ := os.Stat(address)
		if address == from && from != tsio.Stdio || os.SameFile(source, target) {
			return fmt.Errorf("--to %s is also --from: send the result elsewhere", tsio.Redact(address))
		}
		if err := playout.CheckOutput(address); err != nil {
			return fmt.Errorf("--to: %w", err)
		}
	}
	return nil
}

// transmit puts a station on air, and for the first one starts the engines.
func (d *daemon) transmit(ctx context.Context, s *station.Station) error {
	if d.transmitters != nil {
		d.setStation(s)
		return nil
	}
	err := d.startTransmitter(ctx, s, d.From, d.To, playoutDir)
	for i := 0; i < len(d.Channels) && err == nil; i++ {
		err = d.startTransmitter(ctx, s, "", d.Channels[i:i+1], playoutDir+"-"+d.Station.Controller.Channels[i].Name)
	}
	return err
}

func (d *daemon) startTransmitter(ctx context.Context, s *station.Station, from string, to []string, dir string) (err error) {
	t := &transmitter{daemon: d, channel: len(d.transmitters), from: from, done: make(chan struct{})}
	t.station.Store(s)
	plan := s.Plan(t.channel)
	programs := []uint16{0}
	if from != "" {
		plan.From, plan.AIT, programs[0] = from, d.AIT, d.Program
	}
	plan.Carousels[0].Programs, plan.Applications = programs, d.hbbtvApplications(from != "", programs)
	t.engine, err = playout.New(plan, playout.Options{
		Paced: true, Loop: true, Output: t, DefaultStateDir: filepath.Join(d.Station.Dir, dir), Log: d.Station.Log,
	})
	if err != nil {
		return SettingError{err}
	}
	// Only now, because opening a file empties it.
	t.outputs, d.transmitters = playout.OpenOutputs(to, d.Station.Log), append(d.transmitters, t)
	ctx, t.stop = context.WithCancel(ctx)
	if t.channel == 0 {
		go d.yieldToBroadcaster(ctx, t.engine)
	}
	go func() {
		defer close(t.done)
		err := t.engine.Run(ctx)
		if _, atStart := errors.AsType[playout.StartError](err); atStart {
			err = SettingError{err}
		} else if err == nil {
			err = fmt.Errorf("--from %s has ended", tsio.Redact(d.From))
		}
		if ctx.Err() == nil {
			d.fail(err)
		}
	}()
	return nil
}

func (d *daemon) setStation(s *station.Station) {
	for _, t := range d.transmitters {
		t.setStation(s)
	}
}

func (t *transmitter) setStation(s *station.Station) {
	if s == nil {
		t.station.Store(nil)
		t.engine.SetSender(station.CarouselName, nil)
		return
	}
	t.engine.SetSender(station.CarouselName, s.Controller.ChannelCarousel(t.channel))
	t.station.Store(s)
}

// Write drops the stream while a standby may be on air, since two stations on one address ruin
// each other's. A multiplex that passes through is dropped only if there is such a standby.
func (t *transmitter) Write(packets []byte) (int, error) {
	d, s := t.daemon, t.station.Load()
	mayTransmit := s != nil && s.MayTransmit() || t.from != "" && !d.paired.Load()
	if s != nil && !mayTransmit && !t.stale {
		d.Station.Log.Warn().Msg("off air until the lease is renewed: check the NATS cluster, and the network to it")
	} else if s != nil && mayTransmit && t.stale {
		d.Station.Log.Info().Msg("the lease is renewed; on air again")
	}
	t.stale = s != nil && !mayTransmit
	if !mayTransmit {
		return len(packets), nil
	}
	if audience := t.audience.Load(); audience != nil {
		return append(playout.Outputs{audience}, t.outputs...).Write(packets)
	}
	return t.outputs.Write(packets)
}

func (t *transmitter) close() {
	t.stop()
	<-t.done
	t.engine.Close()
	t.outputs.Close()
}

func (d *daemon) notePaired() {
	known := d.paired.Swap(true)
	if !known && d.From != "" {
		d.Station.Log.Info().Msg("another station shares the lease, so the multiplex passes only while this one holds it")
	}
}
