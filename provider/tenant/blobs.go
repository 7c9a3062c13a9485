package tenant

import (
	"context"
	"fmt"
	"io"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider/account"
)

// maxUploads bounds the blobs that wait for a job, since empty ones cost no quota.
const maxUploads = 10_000

// Size implements [provider.API]. To know a digest is not to own the blob: a client
// uploads even what the station has from another.
func (t *Tenant) Size(ctx context.Context, digest box.Digest) (int64, error) {
	if err := t.checkOwn(ctx, digest); err != nil {
		return 0, err
	}
	size, err := t.station.Size(ctx, digest)
	if err == nil && !t.admin {
		err = t.tenants.noteUpload(ctx, t.account.Name, digest, size) // the backend has renewed its grace
	}
	return size, err
}

// Get implements [provider.API].
func (t *Tenant) Get(ctx context.Context, digest box.Digest) (io.ReadCloser, error) {
	if err := t.checkOwn(ctx, digest); err != nil {
		return nil, err
	}
	return t.station.Get(ctx, digest)
}

func (t *Tenant) checkOwn(ctx context.Context, digest box.Digest) error {
	if t.admin {
		return nil
	}
	now, err := t.tenants.look(ctx, t.account.Name)
	if _, own := now.blobs[digest]; err == nil && !own {
		return fmt.Errorf("blob %s: %w", digest, backend.ErrNotFound)
	}
	return err
}

// room returns what the account stores, and an error if it cannot add what it wants.
func (t *Tenant) room(ctx context.Context, wanted int64) (stored int64, err error) {
	now, err := t.tenants.look(ctx, t.account.Name)
	if err == nil && wanted > t.account.Quota.StorageBytes-now.StorageBytes {
		err = t.storageFull(now.StorageBytes)
	}
	return now.StorageBytes, err
}

// Expect refuses an upload of a known size before it starts, if it cannot fit.
func (t *Tenant) Expect(ctx context.Context, size int64) (err error) {
	if !t.admin {
		_, err = t.room(ctx, size)
	}
	return err
}

// Put implements [provider.API]. It stops as soon as the quota is passed, by this
// upload and others under way.
func (t *Tenant) Put(ctx context.Context, content io.Reader) (box.Digest, int64, error) {
	if t.admin {
		return t.station.Put(ctx, content)
	}
	m := &meter{tenant: t, held: t.tenants.of(t.account.Name), content: content}
	waiting := 0
	m.held.with(func() { m.uploadedBefore = m.held.uploaded })
	var err error
	if m.stored, err = t.room(ctx, 0); err != nil {
		return box.Digest{}, 0, err
	}
	m.held.with(func() { waiting = len(m.held.uploads) })
	if waiting >= maxUploads {
		return box.Digest{}, 0, fmt.Errorf("%w: you have %d uploads that no job uses: submit the job, or wait an hour", account.ErrQuota, waiting)
	}
	digest, size, err := t.station.Put(ctx, m)
	if err == nil {
		err = t.tenants.noteUpload(ctx, t.account.Name, digest, size)
	}
	m.held.with(func() { m.held.arriving, m.held.uploaded = m.held.arriving-m.read, m.held.uploaded+size })
	return digest, size, err
}

// meter charges bytes to the quota as they arrive.
type meter struct {
	tenant                 *Tenant
	held                   *holdings
	content                io.Reader
	stored, uploadedBefore int64 // when the upload began
	read                   int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.content.Read(p)
	m.read += int64(n)
	m.held.with(func() {
		m.held.arriving += int64(n)
		if m.stored+m.held.uploaded-m.uploadedBefore+m.held.arriving > m.tenant.account.Quota.StorageBytes {
			err = m.tenant.storageFull(m.stored)
		}
	})
	return n, err
}
