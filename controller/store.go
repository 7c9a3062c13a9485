package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/controller/instances"
	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/internal/stored"
)

const (
	stateBucket = "oddci-controller"
	stateKey    = "state"
	stateStream = "KV_" + stateBucket
	stateFormat = 2 // format 1 had the images in an object store
)

// ErrSuperseded marks a controller that must stop transmitting, because another
// has committed a serial since its own last one.
var ErrSuperseded = errors.New("another station has taken over this broadcast")

// ErrOccupied marks a rehearsal on the state of a real station.
var ErrOccupied = errors.New("this state belongs to a real station, which an emulation would take off air")

// state is stored as JSON.
type state struct {
	Format    int       `json:"format"`
	Writer    uuid.UUID `json:"writer"`
	Rehearsal bool      `json:"rehearsal,omitempty"`
	instances.State
}

// store keeps the state as one value, so that each commit is one compare-and-set.
type store struct {
	states   jetstream.KeyValue
	writer   uuid.UUID
	revision uint64
}

func openStore(ctx context.Context, config Config) (_ *store, last state, err error) {
	s := &store{writer: uuid.New()}
	var written bool
	s.states, written, err = openBucket(ctx, config.JetStream, config.Replicas)
	if err != nil {
		return nil, last, err
	}
	last, s.revision, err = s.load(ctx)
	if errors.Is(err, msglog.ErrDamaged) || err == nil && written && s.revision == 0 {
		// The serial goes on from the clock, as after a restore, and running jobs open their instances again.
		config.Log.Error().Err(err).Msg("the stored list of instances is damaged, and the station starts without them: " +
			"provision them again, or restore the state directory from a backup")
		return s, state{State: instances.State{Serial: 1}}, nil
	}
	return s, last, err
}

// openBucket returns a bucket that only its leader answers for. By default any replica
// answers a Get, and a follower's value may be stale.
func openBucket(ctx context.Context, js jetstream.JetStream, replicas int) (bucket jetstream.KeyValue, written bool, err error) {
	if _, err := js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: stateBucket, Replicas: replicas}); err != nil {
		return nil, false, err
	}
	stream, err := js.Stream(ctx, stateStream)
	if err != nil {
		return nil, false, err
	}
	info := stream.CachedInfo()
	info.Config.AllowDirect = false
	if _, err := js.UpdateStream(ctx, info.Config); err != nil {
		return nil, false, err
	}
	bucket, err = js.KeyValue(ctx, stateBucket)
	return bucket, info.State.LastSeq > 0, err
}

func (s *store) load(ctx context.Context) (last state, revision uint64, err error) {
	entry, err := s.states.Get(ctx, stateKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return last, 0, nil
	}
	if err != nil {
		return last, 0, err
	}
	last, err = stored.Decode[state](entry.Value(), stateFormat)
	if errors.Is(err, stored.ErrNewer) {
		err = fmt.Errorf("the stored state: %w", err)
	} else if err != nil {
		err = fmt.Errorf("%w: %w", msglog.ErrDamaged, err)
	}
	return last, entry.Revision(), err
}

func (s *store) commit(ctx context.Context, next state) error {
	next.Format, next.Writer = stateFormat, s.writer
	value, err := json.Marshal(next)
	if err != nil {
		return err
	}
	revision, err := s.states.Update(ctx, stateKey, value, s.revision)
	if errors.Is(err, jetstream.ErrKeyRevisionMismatch) {
		// A commit of our own may have gone through although its answer was lost.
		var last state
		last, revision, err = s.load(ctx)
		if err != nil {
			return err
		}
		if last.Writer != s.writer && revision > s.revision {
			return ErrSuperseded
		}
		revision, err = s.states.Update(ctx, stateKey, value, revision)
	}
	if err == nil {
		s.revision = revision
	}
	return err
}
