// Package inspect says what a transport stream holds and which rules it breaks.
//
// It is not a stable API, and may change in any release.
package inspect

import (
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

// Report describes a stream. Rates count 188-byte packets; they and all times are 0 if it has no clock.
type Report struct {
	PacketSize   int           `json:"packet_size"`
	Packets      int64         `json:"packets"`
	SkippedBytes int64         `json:"skipped_bytes"`
	Seconds      float64       `json:"seconds"`
	Bitrate      int64         `json:"bitrate"`
	Programs     []Program     `json:"programs"`
	PIDs         []PID         `json:"pids"`
	Carousels    []Carousel    `json:"carousels"`
	Applications []Application `json:"applications"`
	Events       []Event       `json:"events"`
	// EventsOmitted counts the firings past the first 10,000.
	EventsOmitted int              `json:"events_omitted,omitempty"`
	Checks        []tr101290.Check `json:"checks"`
}

// Program is an entry of the PAT, with what its PMT and the SDT last said.
type Program struct {
	Number     uint16      `json:"number"`
	Name       string      `json:"name"`
	Provider   string      `json:"provider"`
	PMTPID     tsmux.PID   `json:"pmt_pid"`
	HasPMT     bool        `json:"has_pmt"`
	Version    uint8       `json:"version"`
	PCRPID     tsmux.PID   `json:"pcr_pid"`
	Components []Component `json:"components"`
}

// Component is an entry of a PMT.
type Component struct {
	PID  tsmux.PID `json:"pid"`
	Type uint8     `json:"stream_type"`
	Kind string    `json:"kind"`
	Tag  *uint8    `json:"component_tag,omitempty"`
}

// PID is one PID's part of the stream.
type PID struct {
	PID              tsmux.PID `json:"pid"`
	Kind             string    `json:"kind"`
	Packets          int64     `json:"packets"`
	Bitrate          int64     `json:"bitrate"`
	Scrambled        int64     `json:"scrambled"`
	ContinuityErrors int64     `json:"continuity_errors"`
	CRCErrors        int64     `json:"crc_errors"`
}

// Carousel sums up a carousel's directories and DIIs.
type Carousel struct {
	PID     tsmux.PID `json:"pid"`
	ID      uint32    `json:"id"`
	Kind    string    `json:"kind"` // "object" or "data"
	Files   int       `json:"files"`
	Modules int       `json:"modules"`
	// Bytes is the size of the modules after inflating.
	Bytes      int64 `json:"bytes"`
	BytesOnAir int64 `json:"bytes_on_air"`
	// Listed is set if every directory arrived, so that the counts are final.
	Listed bool `json:"listed"`
	// Breaches names what goes beyond the DVB profile.
	Breaches []string `json:"breaches"`
}

// Application is an entry of an AIT.
type Application struct {
	PID      tsmux.PID `json:"pid"`
	Type     uint16    `json:"type"`
	Platform string    `json:"platform"`
	OrgID    uint32    `json:"org_id"`
	ID       uint16    `json:"app_id"`
	Name     string    `json:"name"`
	Control  string    `json:"control"`
	// Location is a URL, or a path in the carousel with ComponentTag.
	Location     string `json:"location"`
	ComponentTag *uint8 `json:"component_tag,omitempty"`
}

// Event is one firing of a stream event, without its repeats.
type Event struct {
	PID     tsmux.PID `json:"pid"`
	ID      uint16    `json:"id"`
	Version uint8     `json:"version"`
	Data    string    `json:"data"` // in hex
	Name    string    `json:"name,omitempty"`
	Seconds float64   `json:"seconds"`
}

// Failed returns the ids of the checks that fail.
func (r Report) Failed() (ids []string) {
	for _, check := range r.Checks {
		if check.Status == tr101290.Fail {
			ids = append(ids, check.ID)
		}
	}
	return ids
}
