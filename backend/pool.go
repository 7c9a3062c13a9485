package backend

import (
	"context"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// Pool is where the backend gets its boxes. Its instances outlive a restart.
// No method but Watch waits for boxes to join or leave, and all are safe for
// concurrent use. A method given an unknown instance returns [ErrNotFound].
type Pool interface {
	// Open makes the instance and puts its image on air; blobs are the image's.
	// For an instance that exists it only sets the size. An audience that is too
	// small is no error: the instance stays short. An error that matches
	// [ErrInvalid], such as a quota's, fails the job; others are retried.
	Open(ctx context.Context, spec InstanceSpec, blobs []box.Blob) error
	// Resize sets the number of boxes. At 0 the image stays on air.
	Resize(ctx context.Context, instance uuid.UUID, size int) error
	// Release dismantles the instance.
	Release(ctx context.Context, instance uuid.UUID) error
	// Evict takes a box out of the instance for good, and finds another.
	Evict(ctx context.Context, instance uuid.UUID, id box.ID) error
	// Watch reports the instance's busy boxes and then every change, in order, one
	// call at a time. It returns when ctx ends or, with [ErrNotFound], when the
	// instance does. The backend's report returns quickly and keeps no slice.
	Watch(ctx context.Context, instance uuid.UUID, report func([]MemberChange)) error
	// Describe tells about any instance, also one that a user provisioned.
	Describe(ctx context.Context, instance uuid.UUID) (InstanceInfo, error)
	// Opened lists the instances that Open made and that are not yet released.
	Opened(ctx context.Context) ([]uuid.UUID, error)
}

// InstanceSpec is an instance that a job asks for.
type InstanceSpec struct {
	ID      uuid.UUID // the same after a restart, and never used again after its release
	Job     uuid.UUID
	Owner   string
	Image   box.Image
	Size    int
	Require box.Requirements
	Scale   box.Scale // when set, wake the suitable boxes with the smallest sums
}

// InstanceInfo is what an instance runs, and why it may be short of boxes.
type InstanceInfo struct {
	Image    box.Image
	Audience int // boxes tuned in; 0 while they are being counted, when Suitable may be too low
	Suitable int // those that meet the requirements and can run the image, taken or not

	Stale bool // the station is behind with heartbeats, and wakes no box for now
}

// MemberChange says that a box is busy in the instance with these attributes,
// whether newly or not, or that it has left. A box that reboots leaves and joins.
type MemberChange struct {
	Box        box.ID
	Attributes *box.Attributes // nil when the box has left
}
