package tenant

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/kv"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/accountstore"
	"github.com/oddci/oddci/provider/diskspace"
)

// Config is what [Open] needs.
type Config struct {
	Provider  *provider.Provider
	Accounts  *accountstore.Store
	Disk      *diskspace.Budget
	JetStream jetstream.JetStream
	Replicas  int
	Fence     kv.Fence
}

// Tenants shares a station among accounts.
type Tenants struct {
	station  *provider.Provider
	accounts *accountstore.Store
	disk     *diskspace.Budget
	receipts *kv.Bucket

	mu       sync.Mutex
	holdings map[string]*holdings
}

// Open shares a station. From now on, change its jobs only through [Tenants.As].
func Open(ctx context.Context, config Config) (ts *Tenants, err error) {
	ts = &Tenants{station: config.Provider, accounts: config.Accounts, disk: config.Disk, holdings: map[string]*holdings{}}
	bucket := jetstream.KeyValueConfig{Bucket: receiptBucket, TTL: uploadGrace, Replicas: config.Replicas}
	if ts.receipts, err = kv.OpenBucket(ctx, config.JetStream, bucket, config.Fence, ts.loadReceipt); err != nil {
		return nil, fmt.Errorf("reading whose the uploads are: %w", err)
	}
	return ts, nil
}

// DeleteAccount removes an account that has no job and no instance.
func (ts *Tenants) DeleteAccount(ctx context.Context, name string) error {
	held := ts.of(name)
	held.taking.Lock()
	defer held.taking.Unlock()
	now, err := ts.tally(ctx, name, uuid.Nil)
	if err != nil {
		return err
	}
	if now.jobs > 0 || now.active > 0 {
		return fmt.Errorf("%w: the account %s has jobs or instances: disable it, then delete its jobs and release its instances", backend.ErrInvalid, name)
	}
	if err := ts.forgetUploads(ctx, name, slices.Collect(maps.Keys(now.blobs))); err != nil {
		return err
	}
	if err := ts.accounts.Delete(ctx, name); err != nil {
		return err
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	delete(ts.holdings, name)
	return nil
}
