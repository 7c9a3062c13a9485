package simulation

import (
	"maps"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend/backendtest/simnet"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/wire"
)

// stored is what a controller commits with each control file.
type stored struct {
	control   wire.Control
	instances []census.Headcount
	ofJobs    map[uuid.UUID]bool
	versions  []byte
}

// station drives the controller's cores, from one start to the next.
type station struct {
	*world
	clockError time.Duration
	sizer      *census.Census
	broadcast  broadcast

	ofJobs  map[uuid.UUID]bool
	watched map[uuid.UUID]bool
	busyIn  map[box.ID]uuid.UUID // by the changes that the census has reported
}

// Connect starts the station from what is stored.
func (w *world) Connect() simnet.Pool {
	last := w.stored
	s := &station{
		world: w, clockError: w.clockError, ofJobs: map[uuid.UUID]bool{}, watched: map[uuid.UUID]bool{}, busyIn: map[box.ID]uuid.UUID{},
	}
	if s.broadcast = (&wholeFiles{w: w}); w.bitrate > 0 {
		s.broadcast = &stream{Air: onair.New(onair.Config{Key: stationKey, Bitrate: w.bitrate, Parity: w.parity}, last.versions)}
	}
	maps.Copy(s.ofJobs, last.ofJobs)
	config := census.Config{HeartbeatRate: w.heartbeatRate, Audience: w.audience, Serial: last.control.Serial, Reset: s.reset}
	if len(last.instances) > 0 {
		config.Grace = census.ReconnectGrace
	}
	s.sizer = census.New(s.clock(), config)
	s.sizer.Observe(s.observe)
	for _, instance := range last.instances {
		w.check(s.sizer.Open(instance.Order, instance.Size, instance.Expires))
	}
	s.publish()
	w.station = s
	return s
}

func (s *station) clock() time.Time { return s.Now().Add(s.clockError) }

func (s *station) reset(id box.ID, reset wire.Reset) {
	s.resets++
	p, message := s.places[id], reset.Append(nil)
	s.carry(p, &p.down, wire.Resets, message, func() { p.tuner.reset(id, message) })
}

// change edits the instances, durably.
func (s *station) change(edit func(*census.Census) error) {
	s.check(edit(s.sizer))
	s.sizer.Republish()
	s.publish()
}

func (s *station) publish() {
	control := s.sizer.Tick(s.clock())
	if control != nil {
		next := stored{control: *control, ofJobs: maps.Clone(s.ofJobs)}
		images := map[box.Digest]box.Blob{}
		for count := range s.sizer.Headcounts() {
			if count.Released {
				continue
			}
			next.instances = append(next.instances, count)
			for _, digest := range count.Order.Image.Digests() {
				images[digest] = s.blobs[digest]
			}
		}
		versions, air, err := s.broadcast.prepare(control, images)
		if err != nil {
			s.check(err)
			return
		}
		next.versions = versions
		s.stored = next
		s.check(air())
	}
}

func (s *station) headcount(instance uuid.UUID) (count census.Headcount, listed bool) {
	for count := range s.sizer.Headcounts() {
		if count.Order.Instance == instance {
			return count, true
		}
	}
	return count, false
}
