package browser_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/worker"
)

// leaseScript is what happens to one box's leases, as testdata/leases.js plays it.
type leaseScript struct {
	Cores    int         `json:"cores"`
	Instance string      `json:"instance"`
	Steps    []leaseStep `json:"steps"`
}

// leaseStep carries long payloads as a count of bytes, which both sides fill alike.
type leaseStep struct {
	At      int64       `json:"at"`
	Kind    string      `json:"kind"`
	Idle    bool        `json:"idle"`
	Message []byte      `json:"message"`
	Fill    int         `json:"fill"`
	Files   int         `json:"files"`
	Run     int         `json:"run"`
	Outcome box.Outcome `json:"outcome"`
}

// leaseLife plays an unreliable station to the Go worker, and writes down what that does.
type leaseLife struct {
	leaseScript
	dice       *rand.Rand
	instance   uuid.UUID
	core       *worker.Core
	now        int64
	leases     []wire.Lease
	asked      []wire.TaskMessage
	running    []*worker.Run
	transcript []string
}

func filler(size int) []byte {
	filled := make([]byte, size)
	for i := range filled {
		filled[i] = byte(i % 251)
	}
	return filled
}

func newLeaseLife(seed uint64) *leaseLife {
	l := &leaseLife{dice: rand.New(rand.NewPCG(seed, 3))}
	l.instance = randomID(l.dice)
	l.Cores, l.Instance = 1+l.dice.IntN(3), fmt.Sprintf("%x", l.instance[:])
	l.core = worker.NewCore(l.Cores, func(_ box.ID, message []byte) {
		parsed, _ := wire.ParseTaskMessage(message)
		l.asked = append(l.asked, parsed)
		l.transcript = append(l.transcript, fmt.Sprintf("%d send %.40x %x", l.now, message, sha256.Sum256(message)))
	})
	return l
}

func (l *leaseLife) step() {
	l.now += pick[int64](l.dice, 0, 0, 0, 1, 1, 40, 40, 300, 2100, pick[int64](l.dice, 9000, 31_000))
	now, step := time.UnixMilli(l.now), leaseStep{At: l.now}
	l.core.Advance(now)
	switch roll := l.dice.IntN(100); {
	case roll == 0:
		step.Kind = "drop"
		l.core.Drop(now, box.ID{})
	case roll < 20 && len(l.running) > 0:
		step.Kind, step.Run, step.Fill, step.Outcome = "finish", l.dice.IntN(len(l.running)), pick(l.dice, 0, 10, 10, 32<<10, 200_000), l.outcome()
		step.Files = pick(l.dice, 0, 0, 30, 50_000)
		step.Outcome.Files = filler(step.Files)
		l.core.Finish(now, l.running[step.Run], filler(step.Fill), step.Outcome)
		l.running = slices.Delete(l.running, step.Run, step.Run+1)
	case roll < 32 && len(l.running) > 0:
		step.Kind, step.Run, step.Fill = "save", l.dice.IntN(len(l.running)), pick(l.dice, 1, 10, 100_000)
		l.core.Save(now, l.running[step.Run], filler(step.Fill))
	default:
		step.Kind, step.Idle = "receive", l.dice.IntN(20) == 0
		step.Message, step.Fill = l.message()
		l.receive(now, step)
	}
	l.Steps = append(l.Steps, step)
	for run := l.core.Start(); run != nil; run = l.core.Start() {
		l.running = append(l.running, run)
		run.Abort = func() { l.running = slices.DeleteFunc(l.running, func(other *worker.Run) bool { return other == run }) }
		l.transcript = append(l.transcript, fmt.Sprintf("%d start %d %v %v %d %d %d %d %x", l.now, run.LeaseID, run.Args, run.Env,
			run.Limits.Time.Milliseconds(), run.Limits.Memory, run.Limits.Output, run.Seed, sha256.Sum256(run.Input)))
	}
	due, _ := l.core.Deadline()
	l.transcript = append(l.transcript, fmt.Sprintf("%d running %d, due %d", l.now, len(l.running), max(due.UnixMilli(), 0)))
}

func (l *leaseLife) receive(now time.Time, step leaseStep) {
	assigned := &worker.Assignment{Instance: l.instance, Cores: l.Cores}
	if step.Idle {
		assigned = nil
	}
	if message, err := wire.ParseTaskMessage(slices.Concat(step.Message, filler(step.Fill))); err == nil {
		l.core.Receive(now, box.ID{}, message, assigned)
	} else {
		l.transcript = append(l.transcript, fmt.Sprintf("%d malformed", l.now))
	}
}

func (l *leaseLife) outcome() box.Outcome {
	wall := time.Duration(1+l.dice.IntN(1e6)) * 4 * time.Millisecond
	return box.Outcome{
		ExitCode: pick(l.dice, 0, 0, 0, 0, 3, -1), Fault: pick(l.dice, "", "", "", "", "", box.TimedOut), Stderr: filler(pick(l.dice, 0, 20, 20, wire.MaxStderr+30)),
		WallTime: wall, CPUTime: wall / 4, PeakShare: 0.25, PeakMemory: l.dice.Int64N(1 << 32),
	}
}

// message returns the station's next one, less the filler that ends it.
func (l *leaseLife) message() (start []byte, fill int) {
	dice := l.dice
	if roll := dice.IntN(10); roll == 0 && len(l.leases) > 0 {
		lease := pick(dice, l.leases...)
		whole := lease.Append(nil)
		return pick(dice, whole, whole[:dice.IntN(len(whole))], append(whole, "later field"...), wire.Close{LeaseID: lease.LeaseID}.Append(nil)), 0
	} else if roll < 3 || len(l.asked) == 0 {
		return l.newLease().Append(nil), 0
	}
	switch asked := pick(dice, l.asked[max(len(l.asked)-3, 0):]...).(type) {
	case wire.Fetch:
		piece := wire.Piece{LeaseID: asked.LeaseID, Offset: asked.Offset, Data: filler(pick(dice, 1, 1, 1, 1, 1, 1, 0) * (asked.Length + pick(dice, 0, 0, 0, 0, 1, -1)))}
		return bytes.TrimSuffix(piece.Append(nil), piece.Data), len(piece.Data)
	case wire.Save:
		have := asked.Offset + len(asked.Data)
		return wire.Saved{LeaseID: asked.LeaseID, Checksum: pick(dice, asked.Checksum, asked.Checksum, 1), Have: pick(dice, have, have, 0, asked.Size)}.Append(nil), 0
	case wire.Result:
		if have := asked.Offset + len(asked.Data); have < asked.Size || dice.IntN(4) == 0 {
			return wire.Receipt{LeaseID: asked.LeaseID, Have: pick(dice, have, have, have, 0, asked.Size+1)}.Append(nil), 0
		}
		return wire.Close{LeaseID: asked.LeaseID}.Append(nil), 0
	default:
		return wire.Close{LeaseID: pick(dice, asked.About(), 0, 0)}.Append(nil), 0
	}
}

func (l *leaseLife) newLease() wire.Lease {
	dice := l.dice
	lease := wire.Lease{
		LeaseID: wire.LeaseID(dice.Uint64()), Instance: l.instance, Priority: pick(dice, 0, 0, 1.5, -2), Args: pick(dice, nil, []string{"é", "{}"}),
		Seed:      box.Seed(dice.Uint64()),
		Env:       pick(dice, nil, []string{"A=é", "B="}),
		Limits:    pick(dice, box.Limits{}, box.Limits{Time: time.Hour, Memory: 5 << 30, Output: 1000}),
		InputSize: pick(dice, 0, 9, 9, 9, wire.MaxInline, wire.MaxInline+1, 100_000, 100_000, pick(dice, 2<<20, 20<<20)),
	}
	lease.CheckpointSize = pick(dice, 0, 0, 0, 0, 7, 50_000)
	if lease.InputSize <= wire.MaxInline {
		lease.Input = filler(lease.InputSize)
	}
	if dice.IntN(20) == 0 {
		lease.Instance = uuid.Max
	}
	l.leases = append(l.leases, lease)
	return lease
}

func TestTheWorkersHaveTheSameTranscripts(t *testing.T) {
	t.Parallel()
	const lives, steps = 20, 200
	var scripts []leaseScript
	var want [][]string
	for seed := range uint64(lives) {
		l := newLeaseLife(seed)
		for range steps {
			l.step()
		}
		scripts, want = append(scripts, l.leaseScript), append(want, l.transcript)
	}
	got := playInBrowser[[][]string](t, "leases.js", scripts)
	for seed := range want {
		compareLines(t, fmt.Sprint("seed ", seed), got[seed], want[seed])
	}
	const hold, decline, fetch, result, save = "send 05", "send 06", "send 07", "send 08", "send 0a"
	wantOften(t, want, hold, decline, fetch, result, save, "start", "malformed")
}
