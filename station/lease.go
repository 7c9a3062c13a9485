package station

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/stored"
)

const (
	leaseStream = "oddci-lease"
	leaseFormat = 1
	// A standby says on this subject that it is there.
	standbySubject = "oddci-standby"

	renewEvery = 500 * time.Millisecond
	askTimeout = time.Second
	leaseTerm  = 5 * time.Second
	// The holder stops transmitting this long after a renewal began, which leaves
	// a second for packets under way before a standby can take over.
	staleAfter = leaseTerm - time.Second
	// After an election or an outage the holder gets this long to renew first.
	headStart = 2500 * time.Millisecond
)

// lease says which station on a cluster is on air. No clocks are compared: the
// holder rewrites one message again and again, and a standby takes over when it
// has seen no change for a term. That decides who should be on air. What keeps a
// deposed station from signing or storing is the compare-and-set of each commit.
type lease struct {
	js       jetstream.JetStream
	replicas int
	mine     claim
	log      zerolog.Logger

	stream   jetstream.Stream
	sequence uint64
	renewed  atomic.Pointer[time.Time]
}

type claim struct {
	Format int       `json:"format"`
	Holder uuid.UUID `json:"holder,omitzero"` // none, once it has been given back
	Tokens string    `json:"tokens"`          // a keyed digest, for a standby to compare with its own
}

func (s *Station) takeLease(ctx context.Context) error {
	digest := s.keys.Secret(fmt.Sprint("lease ", s.Tokens))
	l := &lease{js: s.js, replicas: s.replicas, mine: claim{leaseFormat, uuid.New(), hex.EncodeToString(digest[:8])}, log: s.config.Log}
	if err := l.acquire(ctx, s.config.Service); err != nil {
		return err
	}
	if _, err := s.js.Conn().Subscribe(standbySubject, func(m *nats.Msg) {
		if string(m.Data) != l.mine.Holder.String() {
			s.config.Service.notePaired()
		}
	}); err != nil {
		return err
	}
	s.config.Log.Info().Msg("this station holds the lease")
	s.lease = l
	s.onClose(l.release)
	s.background(l.hold)
	return nil
}

func (l *lease) acquire(ctx context.Context, service *Service) error {
	log := l.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 30 * time.Second})
	changed, failed := time.Now(), time.Time{}
	var known claim
	for ticks := time.Tick(renewEvery); ; {
		current, sequence, err := l.read(ctx)
		if err == nil && sequence != l.sequence {
			l.noteRenewal(current, service)
			l.sequence, changed = sequence, time.Now()
		}
		lapsed := time.Since(changed) > leaseTerm && time.Since(failed) > headStart
		switch {
		case errors.Is(err, stored.ErrNewer):
			return fmt.Errorf("the lease: %w", err)
		case err != nil:
			failed = time.Now()
			log.Warn().Err(err).Msg("waiting for JetStream: it must be enabled, and two of the three servers up")
		case current.Holder == uuid.Nil || current.Holder == l.mine.Holder || lapsed:
			if l.write(ctx, l.mine) == nil {
				return nil
			}
		case current != known:
			known = current
			if current.Tokens != l.mine.Tokens {
				l.log.Warn().Msg("the station on air has other tokens, which this one would refuse: copy its *.token files here")
			}
			service.StandingBy()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
		}
	}
}

// noteRenewal tells a holder that is alive of this standby. A claim that never
// changes may be this process's own, from before a restart.
func (l *lease) noteRenewal(current claim, service *Service) {
	if l.sequence != 0 && current.Holder != uuid.Nil && current.Holder != l.mine.Holder {
		service.notePaired()
		_ = l.js.Conn().Publish(standbySubject, []byte(l.mine.Holder.String())) // it is repeated at the next renewal
	}
}

func (s *Service) notePaired() {
	if s.Paired != nil {
		s.Paired()
	}
}

// read asks the stream's leader, since a follower may be behind.
func (l *lease) read(ctx context.Context) (current claim, sequence uint64, err error) {
	if l.stream == nil {
		config := jetstream.StreamConfig{Name: leaseStream, Subjects: []string{leaseStream}, MaxMsgs: 1, Replicas: l.replicas}
		if l.stream, err = l.js.CreateOrUpdateStream(ctx, config); err != nil {
			return current, 0, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	message, err := l.stream.GetLastMsgForSubject(ctx, leaseStream)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return current, 0, nil
	} else if err != nil {
		return current, 0, err
	}
	current, err = stored.Decode[claim](message.Data, leaseFormat)
	return current, message.Sequence, err
}

func (l *lease) write(ctx context.Context, next claim) error {
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	start := time.Now()
	ack, err := l.js.Publish(ctx, leaseStream, text, jetstream.WithExpectLastSequencePerSubject(l.sequence))
	if err == nil {
		l.sequence = ack.Sequence
		l.renewed.Store(&start)
	}
	return err
}

// hold renews the lease until another station has taken it. It waits out an outage.
func (l *lease) hold(ctx context.Context) error {
	for ticks := time.Tick(renewEvery); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if errors.Is(l.rewrite(ctx, l.mine), controller.ErrSuperseded) {
			return controller.ErrSuperseded
		}
	}
}

// rewrite allows for a write of its own that went through although its answer was lost.
func (l *lease) rewrite(ctx context.Context, next claim) error {
	err := l.write(ctx, next)
	if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
		return err
	}
	sequence, err := l.confirm(ctx)
	if err != nil {
		return err
	}
	l.sequence = sequence
	return l.write(ctx, next)
}

// confirm fails unless the lease is still this station's.
func (l *lease) confirm(ctx context.Context) (sequence uint64, err error) {
	current, sequence, err := l.read(ctx)
	if err == nil && current.Holder != l.mine.Holder {
		err = controller.ErrSuperseded
	}
	return sequence, err
}

// fence is the station's [kv.Fence]. An embedded server has no other station.
func (s *Station) fence(ctx context.Context) (err error) {
	if s.lease != nil {
		_, err = s.lease.confirm(ctx)
	}
	return err
}

// MayTransmit reports whether it is certain that no standby has taken over.
func (s *Station) MayTransmit() bool {
	if s.lease == nil {
		return true
	}
	// The monotonic clock stands still while a machine is suspended, so the wall clock counts too.
	renewed := *s.lease.renewed.Load()
	return max(time.Since(renewed), time.Since(renewed.Round(0))) < staleAfter
}

// release spares a standby the wait, if it can.
func (l *lease) release() { _ = l.rewrite(context.Background(), claim{Format: leaseFormat}) }
