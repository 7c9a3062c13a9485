package tenant

import (
	"context"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/diskspace"
)

// checkDisk refuses work, also an admin's, unless its blobs fit once more: a running
// job has a copy of its inputs in the scratch directory.
func (ts *Tenants) checkDisk(ctx context.Context, needs []box.Digest) error {
	sizes, err := ts.sizes(ctx, needs)
	if err != nil {
		return err
	}
	var bytes int64
	for _, size := range sizes {
		bytes += size
	}
	return ts.disk.Check(bytes)
}

// explainPause says why a job stands still on a full disk. No lease counts as running
// then, since no result is taken.
func (ts *Tenants) explainPause(status *backend.JobStatus) {
	if status.State != backend.Running || !ts.disk.Full() {
		return
	}
	status.Running, status.Blocks = 0, slices.Clone(status.Blocks)
	for i := range status.Blocks {
		if b := &status.Blocks[i]; b.State == backend.Running {
			b.Running, b.Waits = 0, provider.ErrNoSpace.Error()+": "+diskspace.Advice
		}
	}
}
