package provider

import (
	"time"

	"github.com/google/uuid"
)

// Sample is a station at one moment of its recent history.
type Sample struct {
	Time          time.Time        `json:"time"`
	Idle          int              `json:"idle"`
	Loading       int              `json:"loading"`
	Busy          int              `json:"busy"`
	Paused        int              `json:"paused"`
	HeartbeatRate float64          `json:"heartbeat_rate"` // per second, since the sample before
	Instances     []InstanceSample `json:"instances"`
}

// InstanceSample is an instance's size against its target.
type InstanceSample struct {
	ID        uuid.UUID `json:"instance"`
	Owner     string    `json:"owner,omitempty"`
	Requested int       `json:"requested"`
	Size      int       `json:"size"`
	Loading   int       `json:"loading"`
}
