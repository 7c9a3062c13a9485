package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	stateBucket = "oddci-controller"
	stateKey    = "state"
	stateFormat = 1
)

// ErrSuperseded marks a controller that must stop transmitting, because another
// has committed a serial since its own last one.
var ErrSuperseded = errors.New("another station has taken over this broadcast")

// ErrOccupied marks a rehearsal on the state of a real station.
var ErrOccupied = errors.New("this state belongs to a real station, which an emulation would take off air")

// state is all that a controller needs to go on after a restart, but for the images.
type state struct {
	Format    int              `json:"format"`
	Writer    uuid.UUID        `json:"writer"`
	Rehearsal bool             `json:"rehearsal,omitempty"`
	Serial    uint64           `json:"serial"`
	Audience  int              `json:"audience"`
	Instances []storedInstance `json:"instances"`
	Versions  []byte           `json:"versions,omitempty"` // of the carousel's modules
}

type storedInstance struct {
	record
	Generation uint32 `json:"generation"`
}

// store keeps the state as one value, so that each commit is one compare-and-set.
type store struct {
	states   jetstream.KeyValue
	images   *imageStore
	writer   uuid.UUID
	revision uint64
}

func openStore(ctx context.Context, js jetstream.JetStream, replicas int) (*store, state, error) {
	s, last := &store{writer: uuid.New()}, state{Format: stateFormat}
	var err error
	if s.states, err = js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: stateBucket, Replicas: replicas}); err != nil {
		return nil, last, err
	}
	if s.images, err = openImageStore(ctx, js, replicas); err != nil {
		return nil, last, err
	}
	if last, s.revision, err = s.load(ctx); err != nil {
		return nil, last, err
	}
	if last.Format > stateFormat {
		return nil, last, fmt.Errorf("the stored state has format %d and this version reads up to %d: upgrade oddci", last.Format, stateFormat)
	}
	return s, last, nil
}

func (s *store) load(ctx context.Context) (last state, revision uint64, err error) {
	entry, err := s.states.Get(ctx, stateKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return last, 0, nil
	}
	if err != nil {
		return last, 0, err
	}
	err = json.Unmarshal(entry.Value(), &last)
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
		if last, revision, err = s.load(ctx); err != nil {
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

// confirm checks that nobody has committed since this store last did.
func (s *store) confirm(ctx context.Context) error {
	_, revision, err := s.load(ctx)
	if err == nil && revision > s.revision {
		return ErrSuperseded
	}
	return err
}
