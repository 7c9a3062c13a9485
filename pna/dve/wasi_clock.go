package dve

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/sys"

	"github.com/oddci/oddci/box"
)

const (
	// clockEpoch is the earliest time at which a task starts: 2000-01-01 00:00 UTC. The latest
	// is 2³⁰ s later, in 2034, which still fits a 32-bit time_t.
	clockEpoch = 946684800
	// clockStep is how far the clock moves each time it is read.
	clockStep = time.Microsecond
)

// virtualClock is a guest's clock and randomness. Both follow from the task alone, so
// that honest replicas agree, while different tasks draw different numbers.
type virtualClock struct {
	elapsed time.Duration // since clockEpoch
	random  rand.ChaCha8
}

func (c *virtualClock) configure(config wazero.ModuleConfig) wazero.ModuleConfig {
	const resolution = sys.ClockResolution(clockStep)
	return config.WithWalltime(c.walltime, resolution).WithNanotime(c.nanotime, resolution).
		WithNanosleep(c.sleep).WithRandSource(&c.random)
}

// begin gives every task a second of its own to start in, since many programs seed their
// generators from the clock. The input and arguments count too, for callers that set no seed.
func (c *virtualClock) begin(seed box.Seed, args []string, firstInput []byte) {
	input := sha256.Sum256(firstInput)
	key := sha256.Sum256(append(binary.BigEndian.AppendUint64(input[:], uint64(seed)), strings.Join(args, "\x00")...))
	c.random.Seed(key)
	c.elapsed = time.Duration(seed.Short())*time.Second + time.Duration(binary.BigEndian.Uint32(key[:]))%time.Second
}

func (c *virtualClock) nanotime() int64 {
	c.elapsed += clockStep
	return int64(c.elapsed)
}

func (c *virtualClock) walltime() (sec int64, nsec int32) {
	now := c.nanotime()
	return clockEpoch + now/1e9, int32(now % 1e9)
}

// sleep really waits, but moves the clock by exactly what was asked.
func (c *virtualClock) sleep(ns int64) {
	if ns == math.MaxInt64 {
		return // wazero asks for this after a poll without a timeout, though it has the answer
	}
	time.Sleep(time.Duration(ns))
	c.elapsed += time.Duration(ns)
}
