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
	Network      *Network      `json:"network"` // nil without a NIT
	Clock        *Clock        `json:"clock"`   // nil without a TDT or TOT
	Programs     []Program     `json:"programs"`
	PIDs         []PID         `json:"pids"`
	Carousels    []Carousel    `json:"carousels"`
	Applications []Application `json:"applications"`
	Events       []Event       `json:"events"`
	// EventsOmitted counts the firings past the first 10,000.
	EventsOmitted int              `json:"events_omitted,omitempty"`
	Checks        []tr101290.Check `json:"checks"`
}

// Network is what the NIT says.
type Network struct {
	ID   uint16 `json:"id"`
	Name string `json:"name"`
	// Delivery is nil unless the NIT describes this transport stream.
	Delivery *Delivery `json:"delivery"`
}

// Delivery says how a transport stream is transmitted. What the NIT leaves open is zero.
type Delivery struct {
	System       string `json:"system"` // DVB-S, DVB-S2, DVB-C, DVB-T, DVB-T2 or ISDB-T
	Frequency    int64  `json:"frequency_hz,omitempty"`
	Bandwidth    int64  `json:"bandwidth_hz,omitempty"`
	SymbolRate   int64  `json:"symbol_rate,omitempty"`
	Modulation   string `json:"modulation,omitempty"`
	Polarization string `json:"polarization,omitempty"`
	Orbit        string `json:"orbital_position,omitempty"` // such as 19.2E
}

// Clock is the last time that the broadcast gave.
type Clock struct {
	// Time is in RFC 3339 and UTC. That of ISDB-Tb is local, and has no zone.
	Time    string        `json:"time"`
	Offsets []LocalOffset `json:"local_offsets"`
}

// LocalOffset is what a region adds to the time of a [Clock].
type LocalOffset struct {
	Country string `json:"country"`
	Region  uint8  `json:"region"`
	Offset  string `json:"offset"` // such as +01:00
}

// GuideEvent is a broadcast that the EIT lists as present or following.
type GuideEvent struct {
	ID       uint16  `json:"id"`
	Title    string  `json:"title"`
	Language string  `json:"language,omitempty"`
	Start    string  `json:"start,omitempty"` // as in [Clock]
	Seconds  float64 `json:"seconds,omitempty"`
}

// Program is an entry of the PAT, with what its PMT, the SDT and the EIT last said.
type Program struct {
	Number     uint16      `json:"number"`
	Name       string      `json:"name"`
	Provider   string      `json:"provider"`
	PMTPID     tsmux.PID   `json:"pmt_pid"`
	HasPMT     bool        `json:"has_pmt"`
	Version    uint8       `json:"version"`
	PCRPID     tsmux.PID   `json:"pcr_pid"`
	Components []Component `json:"components"`
	Now        *GuideEvent `json:"now"`
	Next       *GuideEvent `json:"next"`
}

// Component is an entry of a PMT.
type Component struct {
	PID  tsmux.PID `json:"pid"`
	Type uint8     `json:"stream_type"`
	Kind string    `json:"kind"`
	Tag  *uint8    `json:"component_tag,omitempty"`
	// Languages holds the ISO 639-2 codes of its audio or subtitles.
	Languages []string `json:"languages,omitempty"`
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

// Warn is the status of a third priority check that fails where [Rules.DVB] is not set.
const Warn tr101290.Status = "warn"

// Failed returns the ids of the checks that fail.
func (r Report) Failed() (ids []string) {
	for _, check := range r.Checks {
		if check.Status == tr101290.Fail {
			ids = append(ids, check.ID)
		}
	}
	return ids
}
