package simnet

import (
	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// Joint is embedded in a simulated backend. It adds no exported name to it.
type Joint struct{ connect func(Audience) Backend }

// NewJoint returns the joint of a backend that takes its audience through connect.
func NewJoint(connect func(Audience) Backend) Joint { return Joint{connect} }

func (j Joint) join(audience Audience) Backend { return j.connect(audience) }

// Serve has a simulated backend work with the audience, from its next restart on.
func Serve(simulation interface{ join(Audience) Backend }, audience Audience) Backend {
	return simulation.join(audience)
}

// Audience is a controller with its boxes.
type Audience interface {
	// Connect is called at each start of the station, before there is a scheduler.
	Connect() Pool
}

// Pool is the part of a scheduler's host that faces the boxes. No method may call
// the scheduler back.
type Pool interface {
	Send(id box.ID, message []byte)
	Hold(backend.InstanceSpec)
	Attach(instance uuid.UUID)
	Release(instance uuid.UUID)
	Evict(instance uuid.UUID, id box.ID)
	Opened() []uuid.UUID
}

// Backend is a scheduler with its journal.
type Backend interface {
	Scheduler() Scheduler
	// Kill leaves the station down until it is restarted.
	Kill()
}

// Scheduler is the part of one that boxes and their pool talk to.
type Scheduler interface {
	Receive(id box.ID, message []byte) (expected bool)
	Members(instance uuid.UUID, changes []backend.MemberChange)
	Supply(instance uuid.UUID, info backend.InstanceInfo, err error)
	InstanceFailed(instance uuid.UUID, err error)
}
