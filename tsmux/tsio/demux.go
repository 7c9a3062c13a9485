package tsio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/tsmux"
)

const (
	// The kernel's number for every PID.
	allPIDs tsmux.PID = 0x2000
	// The default of 8 KiB overflows at once. This holds a fifth of a second of a whole multiplex.
	demuxBuffer = 1 << 20
)

// demuxDevice is one open file of a Linux DVB demultiplexer. Each has its own filters and its
// own buffer, so it takes nothing from the television or from a recorder.
type demuxDevice interface {
	io.ReadCloser
	SetReadDeadline(time.Time) error
	// start sets the filter up with its first PID.
	start(tsmux.PID) error
	add(tsmux.PID) error
	remove(tsmux.PID) error
}

// isDemux recognises a device by its name, also behind a link. Android calls it dvb0.demux0.
func isDemux(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return strings.HasSuffix(strings.TrimRight(path, "0123456789"), "demux")
}

func (in *Input) openDemux(address string, config TuneConfig, open func() (demuxDevice, error)) error {
	connect := func(ctx context.Context) (io.ReadCloser, error) { return startDemux(ctx, open, config.ApplicationType) }
	// A device that cannot be used is reported at once.
	first, err := connect(in.ctx)
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w: add this user to the device's group, which is usually video", err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	reader := &linkReader{ctx: in.ctx, name: address, connect: connect}
	reader.use(first)
	in.readInBackground(reader, pipeBacklog, config)
	return nil
}

// demuxStream reads a demultiplexer, and keeps its filters up to date.
type demuxStream struct {
	demuxDevice
	follower *pidFollower // nil for all PIDs
	filtered []tsmux.PID
	retry    time.Time // when to ask again for a filter that was refused, or zero
	warned   bool
	log      *zerolog.Logger
}

func startDemux(ctx context.Context, open func() (demuxDevice, error), applicationType uint16) (io.ReadCloser, error) {
	device, err := open()
	if err != nil {
		return nil, err
	}
	s := &demuxStream{demuxDevice: device, filtered: []tsmux.PID{allPIDs}, log: zerolog.Ctx(ctx)}
	if applicationType != 0 {
		s.follower, s.filtered[0] = newPIDFollower(applicationType), tsmux.PIDPAT
	}
	if err := device.start(s.filtered[0]); err != nil {
		device.Close()
		return nil, fmt.Errorf("the demultiplexer refuses a filter: %w", err)
	}
	return s, nil
}

func (s *demuxStream) Read(b []byte) (int, error) {
	now := time.Now()
	if s.follower != nil {
		s.follow(now)
	}
	_ = s.SetReadDeadline(now.Add(silentAfter)) // a driver that cannot be polled has no deadlines
	n, err := s.demuxDevice.Read(b)
	switch {
	case errors.Is(err, syscall.EOVERFLOW):
		return 0, nil // packets were lost, and it goes on
	case errors.Is(err, os.ErrDeadlineExceeded):
		// A driver may drop its filters when the tuner sleeps or changes channel.
		return 0, errReconnect
	case s.follower != nil:
		s.follower.feed(b[:n])
	}
	return n, err
}

// follow removes filters before it adds, since the hardware has few and others use them too.
func (s *demuxStream) follow(now time.Time) {
	if !s.retry.IsZero() && now.After(s.retry) {
		s.retry = time.Time{}
		s.follower.setLimit(maxFilters)
	}
	changed := s.follower.update(now)
	if !changed {
		return
	}
	s.filtered = slices.DeleteFunc(s.filtered, func(pid tsmux.PID) bool {
		return !slices.Contains(s.follower.pids, pid) && s.remove(pid) == nil
	})
	for _, pid := range s.follower.pids {
		if slices.Contains(s.filtered, pid) {
			continue
		}
		if err := s.add(pid); err != nil {
			if !s.warned {
				s.log.Warn().Msgf("the demultiplexer has no filter for PID %v: %v; trying again", pid, err)
			}
			// With fewer filters, the PIDs that matter most get them, and the others take turns.
			s.follower.setLimit(len(s.filtered))
			s.follower.pids = slices.Sorted(slices.Values(s.filtered))
			s.retry, s.warned = now.Add(3*slowScanTurn), true
			return
		}
		s.filtered = append(s.filtered, pid)
	}
}
