// Package instances decides what a controller stores, airs and reports about its instances.
// It reads no clock, opens no socket and starts no goroutine, so the controller and the
// simulation both run it.
//
// A [Registry] is the state, and is handed the time. A [Publisher] takes each change from the
// registry through its driver's store to the air. Two invariants hold:
//
//  1. No control file is aired before its serial and module versions are committed, so
//     neither is ever used twice.
//  2. A change to an instance is durable when its call returns without an error.
//
// It is not a stable API, and may change in any release.
package instances

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/wire"
)

// maxRecordBytes keeps the state within one NATS message, or no control file could be committed.
const maxRecordBytes = 512 << 10

// Config sets up a [Registry].
type Config struct {
	Centre centre.Config // but for its Serial, Cells and Member

	Last State               // as it was last committed
	Lost map[uuid.UUID]error // why the images of some of its instances cannot be loaded
}

// Registry is the centre with the instances' specs, and those who follow its changes. It
// is not safe for concurrent use.
type Registry struct {
	Centre *centre.Centre // change its instances only through a [Publisher]

	records map[uuid.UUID]*record
	watches []*watch
}

// record is an instance beside its headcount. One whose image is lost has failed: it stays
// stored and listed with its size, and the census has it at size 0.
type record struct {
	Record
	failure string
}

// NewRegistry restores the last state.
func NewRegistry(now time.Time, config Config) (*Registry, error) {
	r := &Registry{records: map[uuid.UUID]*record{}}
	config.Centre.Serial, config.Centre.Cells, config.Centre.Member = config.Last.Serial, config.Last.Cells, r.reportMember
	r.Centre = centre.New(now, config.Centre)
	for _, stored := range config.Last.Instances {
		restored := &record{Record: stored}
		if cause := config.Lost[stored.ID]; cause != nil {
			restored.failure = LostImage(cause)
		}
		if err := r.add(restored); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// LostImage words the failure of an instance whose image is missing or damaged.
func LostImage(cause error) string {
	return fmt.Sprintf("its image is lost: %v: upload the image again and resize the instance, "+
		"release it, or restore the state directory from a backup", cause)
}

func (r *Registry) checkRoomFor(added *record) error {
	encoded, err := json.Marshal(slices.AppendSeq([]*record{added}, maps.Values(r.records)))
	if err != nil {
		return invalid("%w", err)
	}
	if len(encoded) > maxRecordBytes {
		return invalid("with it the instances' specs take %d KiB, and the limit is %d: shorten its labels and requirements, or release an instance",
			len(encoded)>>10, maxRecordBytes>>10)
	}
	return nil
}

func (r *Registry) add(added *record) error {
	if r.records[added.ID] != nil {
		return invalid("%s exists already", added.ID)
	}
	order, size := added.Order(), added.Size
	order.Generation = added.Generation
	if added.failure != "" {
		size = 0
	}
	if err := r.Centre.Open(order, size, added.Expires); err != nil {
		return err
	}
	r.records[added.ID] = added
	return nil
}

// resize also ends an instance's failure, so its image has to be there.
func (r *Registry) resize(id uuid.UUID, size int) error {
	if err := r.Centre.Resize(id, size); err != nil {
		return err
	}
	r.records[id].Size, r.records[id].failure = size, ""
	return nil
}

// Instances lists them all, the oldest first.
func (r *Registry) Instances() []Instance {
	r.Centre.Refresh()
	all, stale := []Instance{}, r.Centre.Totals().Behind
	for _, count := range r.Centre.Headcounts() {
		all = append(all, r.describe(count, stale))
	}
	return all
}

// Instance returns one instance, or [centre.ErrNoInstance].
func (r *Registry) Instance(id uuid.UUID) (Instance, error) {
	r.Centre.Refresh()
	stale := r.Centre.Totals().Behind
	for _, count := range r.Centre.Headcounts() {
		if count.Order.Instance == id {
			return r.describe(count, stale), nil
		}
	}
	return Instance{}, centre.ErrNoInstance
}

func (r *Registry) describe(count centre.Headcount, stale bool) Instance {
	record := r.records[count.Order.Instance]
	instance := Instance{
		Spec: record.Spec, Created: record.Created, Busy: count.Busy, Loading: count.Loading, Leaving: count.Leaving,
		Suitable: count.Suitable, Available: count.Available, Released: count.Released, Stale: stale, Error: record.failure,
	}
	if count.Released {
		instance.Size = 0
	}
	return instance
}

// tick moves time on. If the control file has changed, it returns that with the state to commit first.
func (r *Registry) tick(now time.Time, backlog census.Backlog) (control *wire.Control, next State, counts []centre.Headcount) {
	r.Centre.Own.Note(backlog)
	control = r.Centre.Tick(now, backlog.Disconnected)
	counts = r.Centre.Headcounts()
	r.updateWatches(counts)
	if control == nil {
		return nil, next, counts
	}
	next.Serial, next.Cells = control.Serial, r.Centre.Records()
	for _, count := range counts {
		if !count.Released {
			stored := r.records[count.Order.Instance].Record
			stored.Generation = count.Order.Generation
			next.Instances = append(next.Instances, stored)
		}
	}
	maps.DeleteFunc(r.records, func(id uuid.UUID, _ *record) bool { return control.Order(id) == nil })
	return control, next, counts
}
