package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest/simnet"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/instances"
)

var seeds = flag.Uint64("seeds", 200, "how many histories of faults to try")

const (
	longestFault = 8 * time.Second
	convergence  = 2 * time.Minute
)

// history is a user's random actions, under random faults.
type history struct {
	*trial
	boxes     int
	reserve   int // boxes that provisioned instances leave to jobs
	instances []*provisioned
	jobs      []submitted

	cellFaultsEnd time.Time
}

type provisioned struct {
	id    uuid.UUID
	image box.Image
	size  int
	used  bool // a job needs it
}

func TestWholeSystemSurvivesFaults(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			newHistory(t, seed, false).live()
		})
	}
}

func TestASeedRepeatsItsRun(t *testing.T) {
	for seed := range uint64(8) {
		withCells := seed >= 4
		if first, second := newHistory(t, seed, withCells).live(), newHistory(t, seed, withCells).live(); first != second {
			t.Errorf("two runs differ:\n%s\n%s", first, second)
		}
	}
}

// live runs one history and, once the faults have stopped, checks how it ends.
func (h *history) live() (summary string) {
	churn := h.churn(3*h.rand.Float64(), longestFault/2)
	for range 16 {
		if h.station != nil {
			h.userAction()
		}
		if h.rand.IntN(2) == 0 {
			h.startFault()
		}
		if len(h.cells) > 0 && h.rand.IntN(2) == 0 {
			h.disturbCell()
		}
		h.run(h.upTo(4*time.Second), churn)
	}
	h.endFaults()
	tasks := h.wantJobsDone()
	h.wantConvergence()

	// No box may have been left out of the reckoning for good.
	if len(h.instances) > 0 {
		last := h.instances[0]
		last.size += h.spare() + h.reserve
		h.resize(last.id, last.size)
		h.wantConvergence()
	}
	for len(h.instances) > 0 {
		h.dismantle(0)
	}
	h.wantConvergence()
	return fmt.Sprint(h.Now(), h.beats, h.resets, h.aired.Serial, tasks)
}

func newHistory(t *testing.T, seed uint64, withCells bool) *history {
	random := rand.New(rand.NewPCG(seed, 0))
	c := config{seed: seed, heartbeatRate: []float64{20, 1000}[random.IntN(2)], roundTrip: 40 * time.Millisecond}
	c.plugins = map[string]backend.Factory{"evict": newEvictor()}
	mostLoss := 0.8
	if seed%5 == 0 && !withCells {
		c.bitrate, c.parity, mostLoss = 150_000, 0.25*float64(random.IntN(2)), 0.1
	}
	if random.IntN(2) == 0 {
		c.directRate = 500_000
	}
	perTuner := 8
	if seed%200 == 199 && !withCells || seed%2000 == 99 && withCells { // enough for an instance to shrink by broadcast
		perTuner, c.heartbeatRate = 1500, 500
	}
	var layout []box.Shards
	if withCells {
		layout = layouts[random.IntN(len(layouts))]
		c.shards, c.encodeLinks = &layout[0], seed%50 == 0
		if seed%10 != 0 {
			c.tickEvery = 5 * step
		}
	}
	h := &history{trial: newTrial(t, c), reserve: random.IntN(4)}
	for i := 1; i < len(layout); i++ {
		h.addCell(layout[i])
	}
	h.task = h.sign
	h.network.Faults = simnet.Faults{Loss: random.Float64() / 3, Doubling: random.Float64() / 3, Jitter: h.upTo(3 * time.Second)}
	for range 2 + random.IntN(3) {
		tuner := h.tuneIn(1 + random.IntN(perTuner))
		tuner.loss = random.Float64() * mostLoss
		tuner.reboot(h.drift())
		h.boxes += len(tuner.ids)
	}
	h.reserve = min(h.reserve, h.boxes-1)
	return h
}

func (h *history) drift() float64 { return (h.rand.Float64() - 0.5) / 10 }

func (h *history) spare() int {
	spare := h.boxes - h.reserve
	for _, in := range h.instances {
		spare -= in.size
	}
	return spare
}

// userAction does something that a user does. Sizes often take every box that is left.
func (h *history) userAction() {
	choice := h.rand.IntN(8)
	if choice < 2 && h.reserve > 0 {
		h.submit(nil)
		return
	}
	if h.store.down { // the user would get an error, and only jobs try again
		return
	}
	if len(h.instances) == 0 || choice < 3 && len(h.instances) < 3 {
		in := &provisioned{image: h.randomImage(), size: h.rand.IntN(h.spare() + 1)}
		in.id = h.open(in.size, func(spec *instances.Spec) {
			spec.Image = in.image
			if h.rand.IntN(3) == 0 {
				spec.Scale = box.Scale{box.Memory: 256}
			}
		})
		h.instances = append(h.instances, in)
		return
	}
	i := h.rand.IntN(len(h.instances))
	switch in := h.instances[i]; {
	case choice == 3 && !in.used:
		h.dismantle(i)
	case choice == 4 && in.size > 0:
		h.submit(in)
	default:
		most := in.size + h.spare()
		if in.size = min(h.rand.IntN(most*3/2+1), most); in.used {
			in.size = max(in.size, 1)
		}
		h.resize(in.id, in.size)
	}
}

func (h *history) dismantle(i int) {
	h.release(h.instances[i].id)
	h.instances = slices.Delete(h.instances, i, i+1)
}

// startFault starts a fault that ends by itself.
func (h *history) startFault() {
	t, lasts := h.tuners[h.rand.IntN(len(h.tuners))], h.upTo(longestFault)
	switch choice := h.rand.IntN(10); {
	case choice == 0 && h.station != nil:
		h.clockError = h.upTo(200*24*time.Hour) - 100*24*time.Hour
		h.crash(lasts)
	case choice == 1:
		h.RestartAfter(1 + h.rand.IntN(3))
	case choice == 2:
		t.reboot(h.drift())
	case choice == 3 && t.loss < 1:
		meanwhile(h.world, &t.loss, 1, lasts)
	case choice == 4 && !t.offline:
		meanwhile(h.world, &t.offline, true, lasts)
	case choice == 5 && h.network.Loss < 1:
		meanwhile(h.world, &h.network.Loss, 1, lasts)
	case choice == 6:
		i := h.rand.IntN(len(t.ids))
		t.boxes.Pause(t.clock(), i, true)
		h.After(lasts, func() { t.boxes.Pause(t.clock(), i, false) })
	case choice == 7 && h.network.Jitter < longestFault:
		meanwhile(h.world, &h.network.Jitter, longestFault, lasts)
	case choice == 8 && !h.store.down:
		meanwhile(h.world, &h.store.down, true, lasts)
	case choice == 9 && !h.disconnected:
		meanwhile(h.world, &h.disconnected, true, lasts)
	}
}

func meanwhile[T any](w *world, setting *T, value T, lasts time.Duration) {
	usual := *setting
	*setting = value
	w.After(lasts, func() { *setting = usual })
}

// endFaults ends all faults but the wrong clocks.
func (h *history) endFaults() {
	h.RestartAfter(1 << 30)
	h.run(max(longestFault, h.cellFaultsEnd.Sub(h.Now())) + step)
	h.resumeCells()
	h.network.Faults = simnet.Faults{}
	for _, t := range h.tuners {
		t.loss = 0
	}
	h.run(longestFault) // messages are still under way
}

// wantConvergence waits for every size to be right, and then to stay so.
func (h *history) wantConvergence() {
	h.t.Helper()
	for end := h.Now().Add(convergence); h.converged() != nil && h.Now().Before(end); {
		h.run(time.Second)
	}
	h.run(2 * h.aired.Pace.Interval)
	h.must(h.converged())
}

func (h *history) converged() error {
	for _, in := range h.instances {
		if err := h.sized(in.id, in.size); err != nil {
			return err
		}
	}
	if orders := h.aired.Orders; len(orders) != len(h.instances) {
		return fmt.Errorf("%d instances are on air, want %d: %+v", len(orders), len(h.instances), orders)
	}
	if idle, want := len(h.members(uuid.Nil)), h.spare()+h.reserve; idle != want {
		return fmt.Errorf("%d boxes are in no instance, want %d: a released one has not emptied", idle, want)
	}
	if heard := h.station.registry.Centre.Totals().Audience; heard != h.boxes {
		return fmt.Errorf("the census has %d boxes, want %d", heard, h.boxes)
	}
	return nil
}
