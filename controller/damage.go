package controller

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/oddci/oddci/internal/blobstore"
)

// damage is why an instance has failed: a blob of its image is lost. Such an instance
// stays stored and listed with its requested size, and the sizer has it at size 0.
type damage struct {
	reason    string
	requested int
}

func (r *record) fail(cause error) {
	r.damage, r.Size = damage{lostImage(cause), r.Size}, 0
}

func lostImage(cause error) string {
	return fmt.Sprintf("its image is lost: %v: upload the image again and resize the instance, "+
		"release it, or restore the state directory from a backup", cause)
}

// requested returns the size that the instance's owner asked for, where Size is the sizer's.
func (r *record) requested() int { return max(r.Size, r.damage.requested) }

// repair loads the image of an instance that has failed. The caller holds c.publishing.
func (c *Controller) repair(ctx context.Context, id uuid.UUID) error {
	c.mu.Lock()
	r := c.records[id]
	c.mu.Unlock()
	if r.damage == (damage{}) {
		return nil
	}
	if err := c.images.reload(ctx, r.Image); blobstore.IsLost(err) {
		return fmt.Errorf("%w: %s", ErrInvalid, lostImage(err))
	} else if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r.damage = damage{}
	c.records[id] = r
	return nil
}
