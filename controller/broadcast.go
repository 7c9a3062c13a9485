package controller

import (
	"context"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/tsmux"
)

// Carousel returns what is to be transmitted, for insertion into another multiplex.
// It feeds one multiplexer only, and only the controller may update it.
func (c *Controller) Carousel() *carousel.Sender { return c.airs[0].Sender() }

// Service returns a complete transport stream around [Controller.Carousel].
func (c *Controller) Service() (*tsmux.Mux, error) { return c.airs[0].Service() }

// Edition is one control file with the images that it lists, for boxes that get
// them without a tuner. It is read-only.
type Edition struct {
	Serial  uint64
	Control []byte // signed
	P256    onair.P256
	// Images has a function that loads each program and data. Memory may hold only its compressed form.
	Images map[box.Digest]func(context.Context) (box.Blob, error)

	replaced chan struct{}
}

// Replaced is closed when a later edition goes on air.
func (e *Edition) Replaced() <-chan struct{} { return e.replaced }

// Edition returns the one that is on air. It waits for no lock.
func (c *Controller) Edition() *Edition { return c.edition.Load() }

// Broadcast is what is on air on the main channel. Its times are computed, for a box that loses no packet.
type Broadcast struct {
	Bitrate      int64       `json:"bitrate"`
	CycleSeconds float64     `json:"cycle_seconds"`
	Files        []AiredFile `json:"files"`
}

// AiredFile is one file of a [Broadcast].
type AiredFile struct {
	Path         string  `json:"path"`
	Share        float64 `json:"share"` // of the rate
	CycleSeconds float64 `json:"cycle_seconds"`
}

// Broadcast describes what is on air.
func (c *Controller) Broadcast() Broadcast {
	schedule := c.airs[0].Sender().Schedule()
	broadcast := Broadcast{Bitrate: c.config.Bitrate, CycleSeconds: schedule.Cycle.Seconds()}
	for _, file := range schedule.Files {
		broadcast.Files = append(broadcast.Files, AiredFile{file.Path, file.Share, file.Period.Seconds()})
	}
	return broadcast
}
