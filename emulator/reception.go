package emulator

import (
	"bytes"
	"io"
	"math/rand/v2"
	"time"

	"github.com/oddci/oddci/pna/agent"
	"github.com/oddci/oddci/pna/tuner"
	"github.com/oddci/oddci/tsmux"
)

// A tuner misses up to this many packets before it locks: a third of a second at 1 Mbit/s.
const maxTuneIn = 240

// sharedTuner is a range of boxes, with the reception and the connection that they share.
type sharedTuner struct {
	*agent.Agent
	first, end int // the indexes of its boxes

	random   *rand.Rand
	loss     float64
	unlocked int // packets that it has still to miss
}

func newSharedTuner(boxes *agent.Agent, loss float64, random *rand.Rand) *sharedTuner {
	return &sharedTuner{Agent: boxes, random: random, loss: loss, unlocked: random.IntN(maxTuneIn)}
}

// receive passes on the runs of packets between those that are lost.
func (t *sharedTuner) receive(packets []byte) {
	start := 0
	for at := 0; at < len(packets); at += tsmux.PacketSize {
		if t.unlocked > 0 || t.loss > 0 && t.random.Float64() < t.loss {
			t.unlocked = max(t.unlocked-1, 0)
			t.Tune(packets[start:at])
			start = at + tsmux.PacketSize
		}
	}
	t.Tune(packets[start:])
}

const (
	// Each control file costs a pass over the audience, so millions of boxes can fall behind a
	// live stream. They would then answer wakeups that the station has long withdrawn.
	maxLag = time.Second
	// maxBursts may wait for them.
	maxBursts = 1024
)

// eachFreshBurst is [tuner.EachBurst], but loses what has waited too long, as a real tuner's buffer would.
func eachFreshBurst(stream io.Reader, take func(packets []byte) error) error {
	type burst struct {
		packets []byte
		arrived time.Time
	}
	bursts, done := make(chan burst, maxBursts), make(chan struct{})
	defer close(done)
	var readErr error
	go func() {
		defer close(bursts)
		readErr = tuner.EachBurst(stream, func(packets []byte) error {
			select {
			case bursts <- burst{bytes.Clone(packets), time.Now()}:
				return nil
			case <-done:
				return io.ErrClosedPipe
			}
		})
	}()
	for b := range bursts {
		if time.Since(b.arrived) > maxLag {
			continue
		}
		if err := take(b.packets); err != nil {
			return err
		}
	}
	return readErr
}
