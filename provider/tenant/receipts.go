package tenant

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/stored"
)

const (
	receiptBucket = "oddci-uploads"
	receiptFormat = 1
)

// receipt says whose an upload is until a job names it, so that a restart between the
// two loses nothing. It expires with the blob.
type receipt struct {
	Format int        `json:"format"`
	Owner  string     `json:"owner"`
	Digest box.Digest `json:"digest"`
	Size   int64      `json:"size"`
}

func receiptKey(owner string, digest box.Digest) string { return owner + "." + digest.String() }

func (ts *Tenants) loadReceipt(entry jetstream.KeyValueEntry) error {
	r, err := stored.Decode[receipt](entry.Value(), receiptFormat)
	if err != nil {
		return err
	}
	ts.of(r.Owner).uploads[r.Digest] = upload{r.Size, entry.Created()}
	return nil
}

func (ts *Tenants) noteUpload(ctx context.Context, owner string, digest box.Digest, size int64) error {
	held := ts.of(owner)
	held.with(func() { held.uploads[digest] = upload{size, time.Now()} })
	value, err := json.Marshal(receipt{receiptFormat, owner, digest, size})
	if err == nil {
		err = ts.receipts.Put(ctx, receiptKey(owner, digest), value)
	}
	return err
}

// forgetUploads drops them all from memory, even if their receipts then have to expire.
func (ts *Tenants) forgetUploads(ctx context.Context, owner string, digests []box.Digest) (err error) {
	held := ts.of(owner)
	for _, digest := range digests {
		noted := false
		held.with(func() {
			_, noted = held.uploads[digest]
			delete(held.uploads, digest)
		})
		if noted && err == nil {
			err = ts.receipts.Delete(ctx, receiptKey(owner, digest))
		}
	}
	return err
}
