package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// datagram holds seven packets of any size.
const datagram = 7 * 204

// leasedWriter drops the stream while the lease is stale, since two stations on one
// address ruin each other's. That includes a multiplex that passes through, which
// a standby would send a second time.
type leasedWriter struct {
	out     io.Writer
	station *station.Station
	log     zerolog.Logger
	stale   bool
}

func (w *leasedWriter) Write(packets []byte) (int, error) {
	stale := !w.station.MayTransmit()
	if stale && !w.stale {
		w.log.Warn().Msg("off air until the lease is renewed: check the NATS cluster, and the network to it")
	} else if w.stale && !stale {
		w.log.Info().Msg("the lease is renewed; on air again")
	}
	if w.stale = stale; stale {
		return len(packets), nil
	}
	return w.out.Write(packets)
}

func (d *daemon) transmit(ctx context.Context, c *controller.Controller, out io.Writer) error {
	if d.From != "" {
		return d.insert(ctx, c, out)
	}
	stream, err := c.Service()
	if err != nil {
		return err
	}
	return tsio.Play(ctx, out, stream)
}

// insert passes the multiplex on as it arrives, with the carousel in place of null packets.
func (d *daemon) insert(ctx context.Context, c *controller.Controller, out io.Writer) error {
	in, err := tsio.Tune(ctx, d.From, tsio.TuneConfig{Loop: true})
	if err != nil {
		return SettingError{fmt.Errorf("--from: %w", err)}
	}
	defer in.Close()
	log, sender, config := d.Station.Log, c.Carousel(), d.Insert
	config.Live, config.Warn = true, func(message string) { log.Warn().Msg(message) }
	config.Plan = func(host *tsmux.Host) (tsmux.Addition, error) {
		log.Info().Msgf("inserting into program %d, on PID %v: the input has %d bit/s of null packets", host.PMT.Program, sender.Config().PID, host.NullRate)
		return sender.Addition(), nil
	}
	inserter, err := tsmux.NewInserter(in, config)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(out, inserter, make([]byte, datagram))
	switch {
	case ctx.Err() != nil:
		return nil
	case err == nil:
		return fmt.Errorf("--from %s has ended", d.From)
	case inserter.Inserting():
		return fmt.Errorf("--from %s: %w", d.From, err)
	}
	return SettingError{fmt.Errorf("inserting into %s: %w: %s", d.From, err, insertHint(err))}
}

func insertHint(err error) string {
	if _, short := errors.AsType[*tsmux.RateError](err); short {
		return "lower --bitrate, or have the multiplexer leave more room"
	}
	if errors.Is(err, tsmux.ErrExistingAIT) {
		return "keep its applications with --ait merge, or drop them with --ait replace"
	}
	return "check --from, --program, --pid, --component-tag and --carousel-id"
}
