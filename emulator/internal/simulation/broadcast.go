package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/tsmux"
)

// broadcast takes the station's files to the tuners.
type broadcast interface {
	// prepare returns the versions to commit, and the function that then airs the files.
	prepare(control *wire.Control, images map[box.Digest]box.Blob) (versions []byte, air func() error, err error)
	Signed() []byte
	Share(time.Time, []centre.Headcount) error
	// transmit plays one step.
	transmit(*station) error
}

// stream is the real carousel in a real transport stream. Only tuners that wait for
// something read it, and without any it stands still, which makes long jobs affordable.
type stream struct {
	*onair.Air
	mux     *tsmux.Mux
	played  time.Duration
	waiting []*tuner
}

func (b *stream) prepare(control *wire.Control, images map[box.Digest]box.Blob) ([]byte, func() error, error) {
	update, err := b.Prepare(control, onair.InMemory(slices.Collect(maps.Values(images))...))
	if err != nil {
		return nil, nil, err
	}
	return update.Versions(), update.Air, nil
}

func (b *stream) transmit(s *station) (err error) {
	b.waiting = slices.DeleteFunc(append(b.waiting[:0], s.tuners...), func(t *tuner) bool { return !t.waiting() })
	if len(b.waiting) == 0 || b.Sender() == nil {
		return nil
	}
	if b.mux == nil {
		b.mux, err = b.Service()
		if err != nil {
			return err
		}
	}
	var packet tsmux.Packet
	b.played += step
	for b.mux.Now() < b.played {
		b.mux.Next(&packet)
		for _, t := range b.waiting {
			if t.receives() {
				t.receiver.Tune(t.clock(), packet[:])
			}
		}
	}
	return nil
}

// wholeFiles hands the same files over without a carousel, at a fraction of the cost.
type wholeFiles struct {
	w       *world
	control []byte
	images  map[box.Digest]box.Blob
}

// hasTurn draws whether a tuner gets the files in this step.
func (w *world) hasTurn() bool {
	const meanWait = 300 * time.Millisecond
	return w.rand.IntN(int(meanWait/w.tickEvery)) == 0
}

func (b *wholeFiles) Signed() []byte { return b.control }

func (*wholeFiles) Share(time.Time, []centre.Headcount) error { return nil }

func (b *wholeFiles) prepare(control *wire.Control, images map[box.Digest]box.Blob) ([]byte, func() error, error) {
	signed := control.Sign(stationKey)
	arrive := func() { b.control, b.images = signed, images }
	return nil, func() error {
		if b.w.airDelay > 0 {
			b.w.After(b.w.airDelay, arrive)
		} else {
			arrive()
		}
		return nil
	}, nil
}

func (b *wholeFiles) transmit(s *station) error {
	for _, t := range s.tuners {
		if b.control == nil || !t.waiting() || !s.hasTurn() || !t.receives() {
			continue
		}
		missing := t.boxes.Missing()
		for _, path := range slices.Sorted(maps.Keys(missing)) {
			if blob, aired := b.images[missing[path]]; aired {
				s.check(t.boxes.HearBlob(path, blob.Bytes))
			}
		}
		t.receiver.HearControl(t.clock(), b.control)
		t.receiver.UpdateWantedFiles()
	}
	return nil
}
