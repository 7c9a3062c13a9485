package controller

import (
	"io"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/instances"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/tsmux"
)

// Record writes a broadcast that needs no station: a whole cycle with the agents,
// and the spec's image under a standing wakeup for every suitable box. It uses no
// connection of the config and not the spec's size, and returns the stream's length.
func Record(w io.Writer, config Config, spec Spec, blobs []box.Blob) (time.Duration, error) {
	if err := instances.Validate(spec); err != nil {
		return 0, err
	}
	if err := config.complete(); err != nil {
		return 0, err
	}
	a := config.newAir(nil)
	update, err := a.Prepare(&wire.Control{
		Serial: uint64(time.Now().UnixMilli()),
		Pace:   wire.Pace{Interval: time.Second},
		Orders: []wire.Order{{Instance: spec.ID, Generation: 1, Join: wire.AnyRank, Keep: wire.Everyone, Require: spec.Require, Image: spec.Image}},
	}, onair.InMemory(blobs...))
	if err != nil {
		return 0, err
	}
	if err := update.Air(); err != nil {
		return 0, err
	}
	stream, err := a.Service()
	if err != nil {
		return 0, err
	}
	// The cycle is followed by time for the tables and the control file to repeat.
	const tail, step = time.Second, 64 * tsmux.PacketSize
	for end := tail; stream.Now() < end && err == nil; {
		_, err = io.CopyN(w, stream, step)
		if a.Sender().Cycles() == 0 {
			end = stream.Now() + tail
		}
	}
	return stream.Now(), err
}
