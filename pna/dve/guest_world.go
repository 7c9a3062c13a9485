package dve

import (
	"crypto/sha256"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/sys"
)

const (
	// fixedEpoch is when every task starts: 2000-01-01 00:00 UTC.
	fixedEpoch = 946684800
	// clockStep is how far the fixed clock moves each time it is read.
	clockStep = time.Microsecond
)

// world is a guest's clock and randomness. Both follow from the task alone, so
// that honest replicas agree, while different tasks draw different numbers.
type world struct {
	elapsed time.Duration
	random  rand.ChaCha8
}

func (w *world) configure(config wazero.ModuleConfig) wazero.ModuleConfig {
	const resolution = sys.ClockResolution(clockStep)
	return config.WithWalltime(w.walltime, resolution).WithNanotime(w.nanotime, resolution).
		WithNanosleep(w.sleep).WithRandSource(&w.random)
}

func (w *world) begin(args []string, firstInput []byte) {
	w.elapsed = 0
	seed := sha256.Sum256(firstInput)
	w.random.Seed(sha256.Sum256(append(seed[:], strings.Join(args, "\x00")...)))
}

func (w *world) nanotime() int64 {
	w.elapsed += clockStep
	return int64(w.elapsed)
}

func (w *world) walltime() (sec int64, nsec int32) {
	now := w.nanotime()
	return fixedEpoch + now/1e9, int32(now % 1e9)
}

// sleep really waits, but moves the clock by exactly what was asked.
func (w *world) sleep(ns int64) {
	if ns == math.MaxInt64 {
		return // wazero asks for this after a poll without a timeout, though it has the answer
	}
	time.Sleep(time.Duration(ns))
	w.elapsed += time.Duration(ns)
}
