package simulation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/controller/instances"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/wire"
)

// poolDelay lets a crash fall between the scheduler's call and the controller.
const poolDelay = time.Millisecond

var errStoreDown = errors.New("the controller's store does not answer")

// store is the controller's part of JetStream.
type store struct {
	state  []byte // as JSON
	images map[box.Digest]box.Blob
	down   bool // commits fail, and half of them are stored all the same
}

// station is the controller's [instances.Driver], from one start to the next.
type station struct {
	*world
	clockError time.Duration
	publisher  *instances.Publisher
	registry   *instances.Registry // one goroutine runs everything, so it needs no lock
	broadcast  broadcast
	routes     *centre.Routes

	busyIn map[box.ID]uuid.UUID // by the changes that the census has reported
}

// startController starts one from what is stored.
func (w *world) startController() backend.Pool {
	var last instances.State
	w.check(json.Unmarshal(w.store.state, &last))
	s := &station{world: w, clockError: w.clockError, broadcast: &wholeFiles{w: w}, busyIn: map[box.ID]uuid.UUID{}}
	if w.bitrate > 0 {
		s.broadcast = &stream{Air: onair.New(onair.Config{Key: stationKey, Bitrate: w.bitrate, Parity: w.parity}, last.Versions)}
	}
	var err error
	s.registry, err = instances.NewRegistry(s.Now(), instances.Config{
		Centre: centre.Config{
			Census: census.Config{HeartbeatRate: w.heartbeatRate, Reset: w.sendReset}, Shards: *cmp.Or(w.shards, &box.AllShards),
			Audience: w.audience, Remote: true, Send: w.direct, Routed: func(routes *centre.Routes) { s.routes = routes },
		},
		Last: last,
	})
	w.check(err)
	s.registry.Centre.Own.Observe(s.checkOneInstance)
	s.publisher = instances.NewPublisher(s.registry, s)
	s.tick()
	w.station = s
	return s.publisher.Pool()
}

func (s *station) tick() {
	err := s.publisher.Tick(context.Background())
	if !errors.Is(err, errStoreDown) {
		s.check(err)
	}
}

func (s *station) Now() time.Time { return s.world.Now().Add(s.clockError) }

func (s *station) Backlog() census.Backlog { return census.Backlog{Disconnected: s.disconnected} }

func (*station) CheckPieces(context.Context, box.Image) {}

func (s *station) StoreImage(_ context.Context, _ box.Image, blobs []box.Blob) (int, error) {
	for _, blob := range blobs {
		s.store.images[blob.Digest] = blob
	}
	return 0, nil
}

func (s *station) ReloadImage(context.Context, box.Image) error {
	return errors.New("the simulation loses no image")
}

func (s *station) Prepare(_ context.Context, control *wire.Control, next *instances.State) (func() error, error) {
	images := map[box.Digest]box.Blob{}
	for _, digest := range next.Digests() {
		images[digest] = s.store.images[digest]
	}
	versions, air, err := s.broadcast.prepare(control, images)
	next.Versions = versions
	return func() error {
		s.checkSerial(control.Serial)
		s.aired = *control
		return air()
	}, err
}

func (s *station) Commit(_ context.Context, next instances.State) (err error) {
	if !s.store.down || s.rand.IntN(2) == 0 {
		s.store.state, err = json.Marshal(next)
		s.committedSerial = next.Serial
	}
	if s.store.down {
		return errStoreDown
	}
	return err
}

func (s *station) Share(counts []centre.Headcount) error { return s.broadcast.Share(s.Now(), counts) }

func (s *station) checkSerial(serial uint64) {
	if serial != s.committedSerial || serial <= s.aired.Serial {
		s.failf("serial %d goes on air after %d, while %d is committed", serial, s.aired.Serial, s.committedSerial)
	}
}

func (s *station) checkOneInstance(change box.Change) {
	id := change.After.ID
	if change.After.State != box.Busy {
		delete(s.busyIn, id)
		return
	}
	if other, busy := s.busyIn[id]; busy && other != change.After.Instance && other != change.Before.Instance {
		s.failf("the station has box %s in both %s and %s", id, other, change.After.Instance)
	}
	s.busyIn[id] = change.After.Instance
}
