package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// datagram holds seven packets of any size.
const datagram = 7 * 204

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
