// Package monitor watches transport streams without end, and raises and clears alarms.
//
// It is not a stable API, and may change in any release.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oddci/oddci/carousel/inspect"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Config says what to watch.
type Config struct {
	inspect.Rules
	Addresses []string
	// For, if set, ends the watch after this time: a file's own, and otherwise the wall clock's.
	For time.Duration
	// OnAlarm is called for one alarm at a time.
	OnAlarm func(Alarm)
}

// Monitor watches several inputs.
type Monitor struct {
	config    Config
	ctx       context.Context
	stop      context.CancelFunc
	inputs    []*input
	started   time.Time
	reporting sync.Mutex
}

type input struct {
	*watcher
	address string
	stream  *tsio.Input
}

// Open opens every input, for as long as ctx lasts.
func Open(ctx context.Context, config Config) (*Monitor, error) {
	m := &Monitor{config: config, started: time.Now()}
	m.ctx, m.stop = context.WithCancel(ctx)
	for i, address := range config.Addresses {
		name := strings.ToValidUTF8(tsio.Redact(address), "?")
		if slices.Contains(config.Addresses[:i], address) {
			m.Close()
			return nil, fmt.Errorf("%s is given twice", name)
		}
		stream, err := tsio.Open(m.ctx, address)
		if err != nil {
			m.Close()
			return nil, err
		}
		// Addresses may differ only in what is not shown.
		if slices.ContainsFunc(m.inputs, func(in *input) bool { return in.name == name }) {
			name += fmt.Sprintf(" (%d)", i+1)
		}
		m.inputs = append(m.inputs, &input{newWatcher(name, config.Rules, m.report), address, stream})
	}
	return m, nil
}

// Close releases the inputs. It must not be called during Run.
func (m *Monitor) Close() {
	m.stop()
	for _, in := range m.inputs {
		in.stream.Close()
	}
}

func (m *Monitor) report(alarm Alarm) {
	m.reporting.Lock()
	defer m.reporting.Unlock()
	alarm.Time = time.Now().UTC().Truncate(time.Millisecond)
	m.config.OnAlarm(alarm)
}

// Run watches until the time is up or the context ends. Files and standard input end by themselves.
// A live input's failure is an alarm, and only that of a file is an error.
func (m *Monitor) Run() error {
	var group errgroup.Group
	for _, in := range m.inputs {
		if in.stream.Live() {
			group.Go(func() error {
				m.watchLive(in)
				return nil
			})
			continue
		}
		group.Go(func() error {
			err := m.watchFile(in)
			if err != nil {
				m.stop()
				return fmt.Errorf("%s: %w", in.name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// watchFile goes by the stream's own clock, as fast as the file can be read.
func (m *Monitor) watchFile(in *input) error {
	replay := tsmux.NewReplay(in.stream, tsmux.ReplayConfig{})
	for m.ctx.Err() == nil {
		err := in.readPeriod(replay, m.config.For)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// readPeriod returns io.EOF after the last period.
func (in *input) readPeriod(replay *tsmux.Replay, limit time.Duration) (err error) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for end := replay.Now() + period; err == nil && replay.Now() < end; {
		var p *tsmux.Packet
		if p, err = replay.Next(); err == nil {
			in.analyser.Feed(p, replay.Now())
		}
	}
	if err == nil && limit > 0 && replay.Now() >= limit {
		err = io.EOF
	}
	if err == nil || errors.Is(err, io.EOF) {
		in.framing, in.up = replay.Stats(), err == nil
		in.endPeriod(replay.Now(), err != nil)
	}
	return err
}
