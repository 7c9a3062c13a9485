package emulated

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/station"
)

const (
	// cellsDir, in the state directory, has a directory for each cell.
	cellsDir     = "cells"
	startTimeout = time.Minute
)

// cell is a process of oddci cell, with a NATS server of its own.
type cell struct {
	shards box.Shards
	stdin  io.Closer // it ends with this, and so also with a parent that is killed
	ended  chan struct{}
	err    error
}

// LoopbackService admits boxes at any free port of this machine.
func LoopbackService() *station.Service {
	return &station.Service{
		Listen:    netip.MustParseAddrPort("127.0.0.1:0"),
		Addresses: func(port uint16) []string { return []string{fmt.Sprintf("nats://127.0.0.1:%d", port)} },
	}
}

// startCells returns once the control file lists them all.
func (s *Station) startCells(ctx context.Context, config Config) error {
	for i := range config.Cells {
		shards := box.Shards{First: i * box.ShardCount / config.Cells, End: (i + 1) * box.ShardCount / config.Cells}
		if err := s.startCell(ctx, config, shards); err != nil {
			return fmt.Errorf("starting cell %s: %w", shards, err)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.New("the cells have not reached the centre"))
	defer cancel()
	for _, c := range s.cells {
		for ticks := time.Tick(census.TickEvery); !s.lists(c.shards); {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-c.ended:
				return fmt.Errorf("cell %s has ended: %w", c.shards, c.err)
			case <-ticks:
			}
		}
	}
	return nil
}

func (s *Station) lists(shards box.Shards) bool {
	control, err := wire.VerifyControl(s.Controller.Edition().Control, s.Trust)
	return err == nil && slices.ContainsFunc(control.Cells, func(c wire.Cell) bool { return c.Shards == shards && len(c.Addresses) > 0 })
}

func (s *Station) startCell(ctx context.Context, config Config, shards box.Shards) error {
	token, err := s.Gate.CellToken(ctx, shards)
	if err != nil {
		return err
	}
	dir := filepath.Join(config.Station.Dir, cellsDir, shards.String())
	tokenFile := filepath.Join(dir, "cell.token")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(tokenFile, []byte(token), 0o600)); err != nil {
		return err
	}
	// They share this machine, and so its heartbeat rate.
	rate := max(int(config.Station.Controller.HeartbeatRate)/config.Cells, 1)
	command := config.Oddci("cell", "--centre", s.WebSocket, "--token-file", tokenFile, "--shards", shards.String(), "--dir", dir,
		"--nats-listen", "127.0.0.1:0", "--heartbeat-rate", strconv.Itoa(rate), "--until-eof")
	c := &cell{shards: shards, ended: make(chan struct{})}
	if c.stdin, err = command.StdinPipe(); err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	go func() {
		defer close(c.ended)
		c.err = cmp.Or(command.Wait(), errors.New("it was stopped"))
	}()
	s.cells = append(s.cells, c)
	return nil
}

func (s *Station) stopCells() {
	for _, c := range s.cells {
		_ = c.stdin.Close() // it is closed already if the cell has ended
	}
	for _, c := range s.cells {
		<-c.ended
	}
}
