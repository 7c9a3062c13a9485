// Package provider is the user's side of a station: instances and jobs.
package provider

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
)

// Errors of a station across the network.
var (
	ErrTooLarge    = errors.New("too large")
	ErrNoSpace     = errors.New("the station's disk is full")
	ErrUnavailable = errors.New("the station is unavailable") // for now: it may be restarting
)

// API is what a user can do with a station, in the process or across the network.
// Store an image's blobs and a job's inputs first, and then name them by digest.
// Errors match [backend.ErrNotFound] and [backend.ErrInvalid] where those apply.
type API interface {
	backend.Blobs
	backend.Jobs

	// CreateInstance puts an image on air and wakes boxes for it. It waits for no box.
	CreateInstance(ctx context.Context, request InstanceRequest) (Instance, error)
	ResizeInstance(ctx context.Context, id uuid.UUID, size int) error
	// ReleaseInstance dismantles an instance, which is listed until its boxes have left.
	ReleaseInstance(ctx context.Context, id uuid.UUID) error
	Instance(ctx context.Context, id uuid.UUID) (Instance, error)
	// Instances lists them all, the oldest first.
	Instances(ctx context.Context) ([]Instance, error)

	// Select finds the weakest boxes that meet a requirement, with DEEPG. It wakes none.
	Select(ctx context.Context, query Query) (Selection, error)

	Overview(ctx context.Context) (Overview, error)
}

// InstanceRequest asks for an instance.
type InstanceRequest struct {
	Image    box.Image        `json:"image"`
	Size     int              `json:"size"`
	Require  box.Requirements `json:"require,omitempty"`
	Scale    box.Scale        `json:"scale,omitempty"`    // when set, the weakest suitable boxes are woken first
	Lifetime time.Duration    `json:"lifetime,omitempty"` // from now; 0 is until it is released
	Owner    string           `json:"owner,omitempty"`
	Names    backend.Names    `json:"names,omitempty"` // of the image's programs and data
}

// Instance is how an instance stands.
type Instance struct {
	controller.Instance
	Owner string        `json:"owner,omitempty"`
	Job   uuid.UUID     `json:"job,omitzero"`   // set when a job, and not the user, asked for it
	Jobs  []uuid.UUID   `json:"jobs,omitempty"` // that run on a user's instance, and would fail if it were released
	Names backend.Names `json:"names,omitempty"`
	Waits string        `json:"waits,omitempty"` // why it is short of boxes, unless they are only on their way
}

// Overview is the station at a glance.
type Overview struct {
	controller.Census
	Broadcast controller.Broadcast       `json:"broadcast"`
	Cells     []controller.CellStatus    `json:"cells"`
	Channels  []controller.ChannelStatus `json:"channels"`
}
