package box

import (
	"context"
	"errors"

	"github.com/google/uuid"
)

// The errors of a [Pool] that are final, and fail the jobs that need the instance.
// After any other error the backend repeats its call.
var (
	ErrNoInstance      = errors.New("no such instance")
	ErrInvalidInstance = errors.New("invalid instance")
)

// Pool is how a backend gets boxes from whoever has them. Its instances outlive a
// restart. No method waits for boxes to join or leave, and all are safe for concurrent
// use. A method given an unknown or released instance returns [ErrNoInstance].
type Pool interface {
	// Open makes the instance and puts its image, made of blobs, on air. For an instance
	// that exists it only sets the size. An audience that is too small is no error: the
	// instance stays short of boxes. Pieces need not be among the blobs: the pool finds them in
	// the store that it shares with the backend.
	Open(ctx context.Context, spec InstanceSpec, blobs []Blob) error
	// Resize sets the number of boxes. At 0 the image stays on air.
	Resize(ctx context.Context, instance uuid.UUID, size int) error
	// Release dismantles the instance.
	Release(ctx context.Context, instance uuid.UUID) error
	// Evict takes a box out of the instance for good, and finds another.
	Evict(ctx context.Context, instance uuid.UUID, id ID) error
	// Watch reports the instance's present state and then every change, in order and one
	// call at a time, until stop is called. It returns at once. The pool may hold its
	// locks while it calls report, which must neither block nor call the pool.
	Watch(ctx context.Context, instance uuid.UUID, report func(InstanceEvent)) (stop func(), err error)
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
	Image   Image
	Size    int
	Require Requirements
	Scale   Scale // when set, wake the suitable boxes with the smallest sums
}

// InstanceInfo is what an instance runs, and why it may be short of boxes.
type InstanceInfo struct {
	Image    Image
	Audience int // boxes tuned in; 0 while they are being counted, when Suitable may be too low
	Suitable int // those that meet the requirements and can run the image, taken or not

	Taken bool // it has no box, and all that are suitable are in other instances or paused
	Stale bool // the station is behind with heartbeats, and wakes no box for now
}

// InstanceEvent is what has changed in a watched instance. Its receiver may keep it.
type InstanceEvent struct {
	Members []MemberChange
	Info    *InstanceInfo // nil if unchanged
	Err     error         // the instance is gone or has failed, and no event follows
}

// MemberChange says that a box is busy in the instance with these attributes,
// whether newly or not, or that it has left. A box that reboots leaves and joins.
type MemberChange struct {
	Box        ID
	Attributes *Attributes // nil when the box has left
}
