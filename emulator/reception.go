package emulator

import (
	"math/rand/v2"

	"github.com/oddci/oddci/pna/agent"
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
