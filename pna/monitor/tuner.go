package monitor

import (
	"maps"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/tuner"
	"github.com/oddci/oddci/tsmux"
)

// After this long without a control file, the station may have marked the box as having no signal.
const noSignalAfter = 3 * time.Second

// maxWanted covers a program and its data of the largest size, and as much again that is fetched ahead.
const maxWanted = 4*layered.MaxSize + 1<<30

// Tuner takes from the carousel the control file, and the blobs that boxes are waiting for.
type Tuner struct {
	group     *Group
	heard     func(*wire.Control)
	log       zerolog.Logger
	now       time.Time
	controlAt time.Time // of the last repetition
	receiver  *carousel.Receiver
	wanted    map[string]box.Digest
	delivered map[string]bool
}

// NewTuner returns a group's tuner. It tells heard of each new control file, before
// any heartbeat does.
func NewTuner(group *Group, heard func(*wire.Control), log zerolog.Logger) *Tuner {
	t := &Tuner{group: group, heard: heard, log: log, delivered: map[string]bool{}}
	config := carousel.ReceiverConfig{
		Want: func(path string) bool {
			_, wanted := t.wanted[path]
			return wanted
		},
		OnFile:   t.hearBlob,
		OnRemove: func(path string) { delete(t.delivered, path) },
	}
	if cache := group.config.Pieces; cache != nil {
		// What is wanted has a signed digest, and room in the cache. Only a few pieces are in memory at once.
		config.Spill, config.MaxSize = cache.NewSpill(), maxWanted
	}
	t.receiver = tuner.NewReceiver(func(file []byte) { t.HearControl(t.now, file) }, config)
	return t
}

// Tune takes whole 188-byte packets of the transport stream.
func (t *Tuner) Tune(now time.Time, packets []byte) {
	t.now = now
	for ; len(packets) >= tsmux.PacketSize; packets = packets[tsmux.PacketSize:] {
		t.receiver.Feed((*tsmux.Packet)(packets))
	}
}

// Loading reports whether any box is waiting for a blob.
func (t *Tuner) Loading() bool { return len(t.wanted) > 0 }

// HearControl takes one repetition of the control file.
func (t *Tuner) HearControl(now time.Time, file []byte) {
	if now.Sub(t.controlAt) > noSignalAfter && !t.group.verifier.Repeats(file) {
		t.group.Reannounce(now, box.AllShards)
	}
	t.controlAt = now
	control, err := t.group.HearControl(now, file)
	if err != nil {
		t.log.Warn().Err(err).Msg("ignoring a control file")
	}
	if control == nil {
		return
	}
	t.heard(control)
	t.UpdateWantedFiles()
}

func (t *Tuner) hearBlob(path string, content []byte) {
	if err := t.group.HearBlob(path, content); err != nil {
		t.log.Warn().Err(err).Str("file", path).Msg("ignoring an image")
		t.receiver.Reacquire(path)
		return
	}
	t.log.Info().Str("file", path).Int("bytes", len(content)).Int("missing", len(t.group.Missing())).Msg("image received, with the signed digest")
	t.delivered[path] = true
	t.UpdateWantedFiles()
}

// UpdateWantedFiles tells the receiver what boxes are now waiting for. Call it after [Group.Tick].
func (t *Tuner) UpdateWantedFiles() {
	missing := t.group.Missing()
	if maps.Equal(missing, t.wanted) {
		return
	}
	t.wanted = missing
	for path := range missing {
		if t.delivered[path] { // the monitor has dropped it since
			delete(t.delivered, path)
			t.receiver.Reacquire(path)
		}
	}
	t.receiver.Refresh()
}
