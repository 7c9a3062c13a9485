// Package tenant gives each account its own view of a station: a client sees and
// controls only its jobs, instances and blobs, within its quota.
//
// It is not a stable API, and may change in any release.
package tenant

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
)

// Tenant is a station as one account sees it. What is another's is not found.
// It embeds nothing, so that no method added to the API is open to all by default.
type Tenant struct {
	tenants *Tenants
	station provider.API
	account account.Account
	admin   bool
}

var _ provider.API = (*Tenant)(nil)

// As returns an account's view.
func (ts *Tenants) As(a account.Account) *Tenant {
	return &Tenant{ts, ts.station, a, a.May(account.Admin)}
}

// Sees reports whether the account sees what belongs to owner.
func (t *Tenant) Sees(owner string) bool { return t.admin || owner == t.account.Name }

// Status implements [provider.API].
func (t *Tenant) Status(ctx context.Context, job uuid.UUID) (backend.JobStatus, error) {
	status, err := t.station.Status(ctx, job)
	if errors.Is(err, backend.ErrNotFound) || err == nil && !t.Sees(status.Owner) {
		return backend.JobStatus{}, fmt.Errorf("job %s %w", job, backend.ErrNotFound)
	}
	if status.State == backend.Cancelled && status.Error == "" && t.tenants.of(status.Owner).stopped(job) {
		status.Error = "its results took its owner over the storage quota: delete other jobs, or ask for more"
	}
	t.tenants.explainPause(&status)
	return status, err
}

// List implements [provider.API].
func (t *Tenant) List(ctx context.Context) ([]backend.JobStatus, error) {
	all, err := t.station.List(ctx)
	return slices.DeleteFunc(all, func(job backend.JobStatus) bool { return !t.Sees(job.Owner) }), err
}

// Spec implements [provider.API].
func (t *Tenant) Spec(ctx context.Context, job uuid.UUID) (backend.JobSpec, error) {
	if _, err := t.Status(ctx, job); err != nil {
		return backend.JobSpec{}, err
	}
	return t.station.Spec(ctx, job)
}

// Wait implements [provider.API].
func (t *Tenant) Wait(ctx context.Context, job uuid.UUID) (backend.JobStatus, error) {
	status, err := t.Status(ctx, job)
	if err != nil || status.State != backend.Running {
		return status, err
	}
	status, err = t.station.Wait(ctx, job)
	if err == nil && status.State == backend.Cancelled {
		return t.Status(ctx, job)
	}
	return status, err
}

// Output implements [provider.API].
func (t *Tenant) Output(ctx context.Context, job uuid.UUID, w io.Writer) error {
	if _, err := t.Status(ctx, job); err != nil {
		return err
	}
	return t.station.Output(ctx, job, w)
}

// Results implements [provider.API].
func (t *Tenant) Results(ctx context.Context, job uuid.UUID, options backend.ResultOptions, w io.Writer) error {
	if _, err := t.Status(ctx, job); err != nil {
		return err
	}
	return t.station.Results(ctx, job, options, w)
}

// Log implements [provider.API].
func (t *Tenant) Log(ctx context.Context, job uuid.UUID) iter.Seq2[backend.TaskRecord, error] {
	if _, err := t.Status(ctx, job); err != nil {
		return func(yield func(backend.TaskRecord, error) bool) { yield(backend.TaskRecord{}, err) }
	}
	return t.station.Log(ctx, job)
}

// Cancel implements [provider.API].
func (t *Tenant) Cancel(ctx context.Context, job uuid.UUID) error {
	if _, err := t.Status(ctx, job); err != nil {
		return err
	}
	return t.station.Cancel(ctx, job)
}

// Delete implements [provider.API].
func (t *Tenant) Delete(ctx context.Context, job uuid.UUID) error {
	if _, err := t.Status(ctx, job); err != nil {
		return err
	}
	return t.station.Delete(ctx, job)
}

// Instance implements [provider.API].
func (t *Tenant) Instance(ctx context.Context, id uuid.UUID) (provider.Instance, error) {
	instance, err := t.station.Instance(ctx, id)
	if errors.Is(err, backend.ErrNotFound) || err == nil && !t.Sees(instance.Owner) {
		return provider.Instance{}, fmt.Errorf("instance %s %w", id, backend.ErrNotFound)
	}
	return instance, err
}

// Instances implements [provider.API].
func (t *Tenant) Instances(ctx context.Context) ([]provider.Instance, error) {
	all, err := t.station.Instances(ctx)
	return slices.DeleteFunc(all, func(instance provider.Instance) bool { return !t.Sees(instance.Owner) }), err
}

// ReleaseInstance implements [provider.API].
func (t *Tenant) ReleaseInstance(ctx context.Context, id uuid.UUID) error {
	if _, err := t.Instance(ctx, id); err != nil {
		return err
	}
	return t.station.ReleaseInstance(ctx, id)
}

// Select implements [provider.API].
func (t *Tenant) Select(ctx context.Context, query provider.Query) (provider.Selection, error) {
	return t.station.Select(ctx, query)
}

// Overview implements [provider.API]. Only an admin learns which files are on air.
func (t *Tenant) Overview(ctx context.Context) (provider.Overview, error) {
	overview, err := t.station.Overview(ctx)
	if !t.admin {
		overview.Broadcast.Files = []controller.AiredFile{}
	}
	return overview, err
}
