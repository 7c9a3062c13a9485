package pna

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/notify"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/pna/monitor"
)

// sandbox runs a box's tasks, and drives its [health]. After any failure that may be the
// box's own it checks the box, and pauses a faulty one before the failure is reported.
// The station then loses the box's leases, which costs no retry, and wakes another.
type sandbox struct {
	box       *Box
	pool      atomic.Pointer[dve.Pool] // nil until the disk has had room for it
	fault     atomic.Pointer[error]    // that of health, for readers that cannot wait for a check
	unsettled notify.Signal

	mu     sync.Mutex // held during a check
	health health
}

var errNoPool = errors.New("the box has had no room for its sandbox")

// open makes the pool, if there is none.
func (s *sandbox) open() error {
	if s.pool.Load() != nil {
		return nil
	}
	dir, err := s.box.files.scratch()
	if err != nil {
		return err
	}
	config := s.box.config
	pool, err := dve.NewPool(dve.Options{
		Workers: config.Cores, Dir: dir, CacheSize: s.box.pieces.UnpackedLimit(),
		MaxMemory: config.Memory / int64(config.Cores), LowPriority: true, AllowNative: config.AllowNative,
	})
	s.pool.Store(pool)
	return err
}

func (s *sandbox) close() error {
	if pool := s.pool.Load(); pool != nil {
		return pool.Close()
	}
	return nil
}

func (s *sandbox) trim(size int64) {
	if pool := s.pool.Load(); pool != nil {
		pool.Trim(size)
	}
}

// cacheFailed checks a box that cannot store the image that it was woken for.
func (s *sandbox) cacheFailed(ctx context.Context, program box.Program) {
	if status := s.box.Status(); status.State == box.Loading {
		s.check(ctx, work{program, status.Instance})
	}
}

// Prepare implements agent.Sandbox. A busy box prepares images ahead, and does not
// give up its work for one of those.
func (s *sandbox) Prepare(ctx context.Context, program box.Program) error {
	pool := s.pool.Load()
	if pool == nil {
		return errNoPool
	}
	err := pool.Prepare(ctx, program)
	if status := s.box.Status(); err != nil && !dve.Unfit(err) && status.State != box.Busy {
		s.check(ctx, work{program, status.Instance})
	}
	return err
}

// Run implements [box.Runner].
func (s *sandbox) Run(ctx context.Context, program box.Program, task box.Task) (box.Outcome, error) {
	pool := s.pool.Load()
	if pool == nil {
		return box.Outcome{}, errNoPool
	}
	outcome, err := pool.Run(ctx, program, task)
	if err != nil {
		s.check(ctx, work{program, s.box.Status().Instance})
	}
	return outcome, err
}

func (s *sandbox) check(ctx context.Context, wanted work) {
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	fault := s.open()
	if fault == nil {
		fault = s.pool.Load().Check(ctx, wanted.program)
	}
	if fault == nil {
		fault = s.box.pieces.Check(monitor.LayersOf(wanted.program))
	}
	if ctx.Err() == nil {
		s.checked(wanted, fault)
	}
}

func (s *sandbox) checked(wanted work, fault error) {
	if !s.health.checked(time.Now(), wanted, fault) {
		return
	}
	if log := s.box.config.Log; fault != nil {
		log.Error().Err(fault).Msg("out of service: free or mend what the error names, and the box comes back by itself")
		s.fault.Store(&fault)
	} else {
		log.Info().Msg("back in service: the box has passed its check")
		s.fault.Store(nil)
	}
	s.box.applyPause()
	s.box.changed.Notify()
	s.unsettled.Notify()
}

// watch checks a box that is out of service, and tells the station, until ctx ends.
func (s *sandbox) watch(ctx context.Context) {
	for {
		var later <-chan time.Time
		if !s.attend(ctx) {
			later = time.After(firstRecheck)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.unsettled:
		case <-later:
		}
	}
}

func (s *sandbox) attend(ctx context.Context) (settled bool) {
	control := s.box.control.Load()
	s.mu.Lock()
	due, wanted := s.health.checkDue(time.Now()), s.health.wanted
	s.mu.Unlock()
	if due && onAir(control, wanted.program) {
		s.check(ctx, wanted)
	} else if due {
		s.check(ctx, work{})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if control != nil {
		s.health.tell(time.Now(), control.Pace.Interval, func(notice wire.Health) error {
			return s.box.link.Publish(wire.Results.Subject(s.box.id), notice.Append(nil))
		})
	}
	return s.health.settled()
}

func onAir(control *wire.Control, program box.Program) bool {
	return control != nil && slices.ContainsFunc(control.Orders, func(order wire.Order) bool {
		return order.Image.Programs[program.Platform] == program.Code.Digest && order.Image.Data == program.Data.Digest
	})
}
