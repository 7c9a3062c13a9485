package tenant

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider/account"
)

// uploadGrace is how long the backend keeps a blob that nothing needs.
const uploadGrace = time.Hour

// holdings is what an account has at the station. Its blobs are those that its jobs
// and instances name, and its recent uploads, so only those have to be stored.
type holdings struct {
	taking     sync.Mutex // held from a look at the quota until what it allows is taken
	submitting sync.Mutex // held from a look for an idempotency key until its job is stored

	mu       sync.Mutex
	uploads  map[box.Digest]upload
	arriving int64 // bytes of uploads under way
	uploaded int64 // bytes of those that have ended, for ever
	claims   map[uuid.UUID]claim
	overran  map[uuid.UUID]bool // jobs that were cancelled for their storage
}

type upload struct {
	size int64
	at   time.Time
}

// claim is what a job or an instance holds.
type claim struct {
	blobs map[box.Digest]int64
	boxes int // while a job runs
}

func (ts *Tenants) of(name string) *holdings {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.holdings[name] == nil {
		ts.holdings[name] = &holdings{uploads: map[box.Digest]upload{}, claims: map[uuid.UUID]claim{}, overran: map[uuid.UUID]bool{}}
	}
	return ts.holdings[name]
}

func (h *holdings) with(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *holdings) stopped(job uuid.UUID) (overran bool) {
	h.with(func() { overran = h.overran[job] })
	return overran
}

// tally is an account's holdings at one moment.
type tally struct {
	account.Resources
	blobs        map[box.Digest]int64
	jobs, active int // active counts running jobs and provisioned instances
}

// tally counts what an account holds, but for the boxes of one job or instance.
// The caller holds taking.
func (ts *Tenants) tally(ctx context.Context, name string, except uuid.UUID) (tally, error) {
	held, t := ts.of(name), tally{blobs: map[box.Digest]int64{}}
	claims := map[uuid.UUID]claim{}
	if err := errors.Join(ts.tallyJobs(ctx, name, except, claims, &t), ts.tallyInstances(ctx, name, except, claims, &t)); err != nil {
		return t, err
	}
	for _, c := range claims {
		maps.Copy(t.blobs, c.blobs)
	}
	held.with(func() {
		held.claims = claims
		maps.DeleteFunc(held.overran, func(job uuid.UUID, _ bool) bool { return claims[job].blobs == nil })
		maps.DeleteFunc(held.uploads, func(_ box.Digest, u upload) bool { return time.Since(u.at) > uploadGrace })
		for digest, u := range held.uploads {
			t.blobs[digest] = u.size
		}
	})
	for _, size := range t.blobs {
		t.StorageBytes += size
	}
	return t, nil
}

func (ts *Tenants) tallyJobs(ctx context.Context, name string, except uuid.UUID, claims map[uuid.UUID]claim, t *tally) error {
	jobs, err := ts.station.List(ctx)
	for _, job := range jobs {
		if job.Owner != name {
			continue
		}
		c, err := ts.claimOf(ctx, name, job.ID)
		if errors.Is(err, backend.ErrNotFound) {
			continue // it has just been deleted
		} else if err != nil {
			return err
		}
		claims[job.ID], t.jobs, t.StorageBytes = c, t.jobs+1, t.StorageBytes+job.StoredBytes
		if job.State == backend.Running && job.ID != except {
			t.active, t.Boxes = t.active+1, t.Boxes+c.boxes
		}
	}
	return err
}

func (ts *Tenants) tallyInstances(ctx context.Context, name string, except uuid.UUID, claims map[uuid.UUID]claim, t *tally) error {
	instances, err := ts.station.Instances(ctx)
	for _, instance := range instances {
		if instance.Owner != name || instance.Job != uuid.Nil || instance.Released {
			continue
		}
		c, known := ts.of(name).claims[instance.ID]
		if !known {
			if c.blobs, err = ts.sizes(ctx, instance.Image.Digests()); err != nil {
				return err
			}
		}
		claims[instance.ID] = c
		if instance.ID != except {
			t.active, t.Boxes = t.active+1, t.Boxes+instance.Size
		}
	}
	return err
}

func (ts *Tenants) claimOf(ctx context.Context, name string, job uuid.UUID) (claim, error) {
	c, known := ts.of(name).claims[job]
	if known {
		return c, nil
	}
	spec, err := ts.station.Spec(ctx, job)
	if err != nil {
		return c, err
	}
	c.boxes = boxesOf(&spec)
	c.blobs, err = ts.sizes(ctx, spec.Digests())
	return c, err
}

func boxesOf(spec *backend.JobSpec) int {
	if spec.Instance != uuid.Nil {
		return 0
	}
	return cmp.Or(spec.Size, backend.DefaultSize)
}

func (ts *Tenants) sizes(ctx context.Context, digests []box.Digest) (sizes map[box.Digest]int64, err error) {
	sizes = map[box.Digest]int64{}
	for _, digest := range digests {
		if _, known := sizes[digest]; known {
			continue
		}
		sizes[digest], err = ts.station.Measure(ctx, digest)
		if err != nil && !errors.Is(err, backend.ErrNotFound) {
			return nil, err
		}
	}
	return sizes, nil
}

// settle moves blobs from the account's uploads to a job's claim, as the backend
// does, so that deleting the job frees them at once.
func (ts *Tenants) settle(ctx context.Context, owner string, job uuid.UUID, spec *backend.JobSpec, sizes map[box.Digest]int64) {
	held, c := ts.of(owner), claim{map[box.Digest]int64{}, boxesOf(spec)}
	for _, digest := range spec.Digests() {
		c.blobs[digest] = sizes[digest]
	}
	held.with(func() {
		held.claims[job] = c
		delete(held.overran, job)
	})
	_ = ts.forgetUploads(ctx, owner, spec.Digests()) // the job stands all the same
}

// Usage returns what an account holds.
func (ts *Tenants) Usage(ctx context.Context, name string) (account.Resources, error) {
	t, err := ts.look(ctx, name)
	return t.Resources, err
}

func (ts *Tenants) look(ctx context.Context, name string) (tally, error) {
	held := ts.of(name)
	held.taking.Lock()
	defer held.taking.Unlock()
	return ts.tally(ctx, name, uuid.Nil)
}
