package tenant

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
)

// What every client is held to, beside its quota.
const (
	maxActive = 32 // running jobs and provisioned instances; the control file has room for 255 instances
	maxJobs   = 1000

	// Pre and post programs run at the station.
	maxStepMemory = 1 << 30
	maxStepTime   = time.Hour
)

// take runs add, if the account may have something more that needs these blobs.
// It may replace a job or an instance.
func (t *Tenant) take(ctx context.Context, replaced uuid.UUID, needs []box.Digest, add func(tally) error) error {
	held := t.tenants.of(t.account.Name)
	held.taking.Lock()
	defer held.taking.Unlock()
	if _, err := t.tenants.accounts.Get(t.account.Name); err != nil {
		return fmt.Errorf("%w: the account has just been deleted", account.ErrUnauthorized)
	}
	now, err := t.tenants.tally(ctx, t.account.Name, replaced)
	if err != nil {
		return err
	}
	for _, digest := range needs {
		if _, own := now.blobs[digest]; !own {
			return backend.MissingBlob(digest)
		}
	}
	if now.active >= maxActive {
		return fmt.Errorf("%w: you have %d running jobs and instances, which is the limit: wait for a job, or release an instance", account.ErrQuota, now.active)
	}
	if err := t.tenants.checkDisk(ctx, needs); err != nil {
		return err
	}
	return add(now)
}

func (t *Tenant) checkBoxes(now tally, wanted int) error {
	if quota := t.account.Quota.Boxes; wanted > quota-now.Boxes {
		return fmt.Errorf("%w: this needs %s of your quota of %s boxes, and you hold %s: lower the size, wait for a job, or release an instance",
			account.ErrQuota, humanize.Comma(int64(wanted)), humanize.Comma(int64(quota)), humanize.Comma(int64(now.Boxes)))
	}
	return nil
}

func (t *Tenant) storageFull(stored int64) error {
	return fmt.Errorf("%w: this does not fit your storage quota of %s, of which you use %s: delete finished jobs, or ask for more",
		account.ErrQuota, humanize.IBytes(uint64(t.account.Quota.StorageBytes)), humanize.IBytes(uint64(stored)))
}

// fit checks that a job may start, and gives one without a size what the quota has left.
func (t *Tenant) fit(ctx context.Context, spec *backend.JobSpec, now tally) error {
	for i := range spec.Blocks {
		if b := &spec.Blocks[i]; max(b.Pre.Limits.Memory, b.Post.Limits.Memory) > maxStepMemory || max(b.Pre.Limits.Time, b.Post.Limits.Time) > maxStepTime {
			return &backend.SpecError{Block: b.Name, Problem: "pre and post run at the station, which gives them at most 1 GiB and an hour"}
		}
	}
	if now.StorageBytes > t.account.Quota.StorageBytes {
		return t.storageFull(now.StorageBytes)
	}
	if spec.Instance != uuid.Nil {
		_, err := t.Instance(ctx, spec.Instance)
		if errors.Is(err, backend.ErrNotFound) {
			return &backend.SpecError{Problem: fmt.Sprintf("there is no instance %s: provision one, or give a size instead", spec.Instance)}
		}
		return err
	}
	if left := t.account.Quota.Boxes - now.Boxes; spec.Size == 0 && left < backend.DefaultSize {
		spec.Size = max(left, 1)
	}
	return t.checkBoxes(now, boxesOf(spec))
}

// Submit implements [provider.API]. The job is the account's, whatever it says.
func (t *Tenant) Submit(ctx context.Context, spec backend.JobSpec) (uuid.UUID, error) {
	return t.submit(ctx, spec, backend.Receipt{})
}

func (t *Tenant) submit(ctx context.Context, spec backend.JobSpec, receipt backend.Receipt) (job uuid.UUID, err error) {
	spec.Owner = t.account.Name
	if t.admin {
		if err := t.tenants.checkDisk(ctx, spec.Digests()); err != nil {
			return uuid.Nil, err
		}
		return t.tenants.station.SubmitWithReceipt(ctx, spec, receipt)
	}
	err = t.take(ctx, uuid.Nil, spec.Digests(), func(now tally) error {
		if now.jobs >= maxJobs {
			return fmt.Errorf("%w: you have %d jobs, which is the limit: delete finished ones", account.ErrQuota, now.jobs)
		}
		if err := t.fit(ctx, &spec, now); err != nil {
			return err
		}
		if job, err = t.tenants.station.SubmitWithReceipt(ctx, spec, receipt); err == nil {
			t.tenants.settle(ctx, t.account.Name, job, &spec, now.blobs)
		}
		return err
	})
	return job, err
}

// Resume implements [provider.API].
func (t *Tenant) Resume(ctx context.Context, job uuid.UUID, options backend.ResumeOptions) error {
	spec, err := t.Spec(ctx, job)
	if err != nil {
		return err
	}
	held := t.tenants.of(spec.Owner)
	if options.Spec != nil {
		spec = *options.Spec
	}
	if t.admin {
		if err := t.tenants.checkDisk(ctx, spec.Digests()); err != nil {
			return err
		}
		held.taking.Lock()
		defer held.taking.Unlock()
		held.with(func() { delete(held.claims, job); delete(held.overran, job) })
		return t.station.Resume(ctx, job, options)
	}
	return t.take(ctx, job, spec.Digests(), func(now tally) error {
		size := spec.Size
		if err := t.fit(ctx, &spec, now); err != nil {
			return err
		}
		// Another resumption may have changed the job since its spec was read.
		if options.Spec != nil || spec.Size != size || held.claims[job].boxes != boxesOf(&spec) {
			options.Spec = &spec
		}
		if err := t.station.Resume(ctx, job, options); err != nil {
			held.with(func() { delete(held.claims, job) }) // the next tally reads what stands
			return err
		}
		t.tenants.settle(ctx, t.account.Name, job, &spec, now.blobs)
		return nil
	})
}

// CreateInstance implements [provider.API]. The instance is the account's, whatever the request says.
func (t *Tenant) CreateInstance(ctx context.Context, request provider.InstanceRequest) (instance provider.Instance, err error) {
	request.Owner = t.account.Name
	if t.admin {
		if err := t.tenants.checkDisk(ctx, request.Image.Digests()); err != nil {
			return instance, err
		}
		return t.station.CreateInstance(ctx, request)
	}
	err = t.take(ctx, uuid.Nil, request.Image.Digests(), func(now tally) error {
		if err = t.checkBoxes(now, request.Size); err == nil {
			instance, err = t.station.CreateInstance(ctx, request)
		}
		return err
	})
	return instance, err
}

// ResizeInstance implements [provider.API]. Shrinking is allowed even over the quota.
func (t *Tenant) ResizeInstance(ctx context.Context, id uuid.UUID, size int) error {
	held := t.tenants.of(t.account.Name)
	held.taking.Lock()
	defer held.taking.Unlock()
	instance, err := t.Instance(ctx, id)
	if err == nil && !t.admin && size > instance.Size {
		var now tally
		if now, err = t.tenants.tally(ctx, t.account.Name, id); err == nil {
			err = t.checkBoxes(now, size)
		}
	}
	if err != nil {
		return err
	}
	return t.station.ResizeInstance(ctx, id, size)
}

// Enforce cancels the running jobs of clients whose results have outgrown their
// storage, which cannot be known when a job starts.
func (ts *Tenants) Enforce(ctx context.Context) error {
	jobs, err := ts.station.List(ctx)
	running := map[string][]uuid.UUID{}
	for _, job := range jobs {
		if job.State == backend.Running {
			running[job.Owner] = append(running[job.Owner], job.ID)
		}
	}
	for name, jobs := range running {
		owner, unknown := ts.accounts.Get(name)
		if unknown != nil || owner.May(account.Admin) {
			continue
		}
		usage, err := ts.Usage(ctx, name)
		if err != nil {
			return err
		}
		for _, job := range jobs {
			if held := ts.of(name); usage.StorageBytes > owner.Quota.StorageBytes {
				held.with(func() { held.overran[job] = true })
				err = errors.Join(err, ts.station.Cancel(ctx, job))
			}
		}
		if err != nil {
			return err
		}
	}
	return err
}
