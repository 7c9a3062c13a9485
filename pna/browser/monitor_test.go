package browser_test

import (
	"crypto/ed25519"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/monitor"
)

// monitorScript is the life of one box, as testdata/monitor.js plays it.
type monitorScript struct {
	Box     box.ID             `json:"box"`
	Numbers map[string]float64 `json:"numbers"`
	Trust   []byte             `json:"trust"`
	Serial  uint64             `json:"serial,string"`
	Boot    uint32             `json:"boot"`
	Random  []float64          `json:"random"`
	Steps   []monitorStep      `json:"steps"`
}

type monitorStep struct {
	At     int64  `json:"at"`
	Online bool   `json:"online"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Bytes  []byte `json:"bytes"`
}

// monitorLife invents steps for the Go monitor, and writes down what that does.
type monitorLife struct {
	monitorScript
	dice       *rand.Rand
	key        ed25519.PrivateKey
	group      *monitor.Group
	now        int64
	online     bool
	control    wire.Control
	blobs      []box.Blob
	unprepared []box.Program
	transcript []string
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

func randomID(dice *rand.Rand) (id [16]byte) {
	for i := range id {
		id[i] = byte(dice.Uint32())
	}
	return id
}

func programName(p box.Program) string {
	if p.Data.Digest.IsZero() {
		return p.Code.Digest.String() + "+"
	}
	return p.Code.Digest.String() + "+" + p.Data.Digest.String()
}

func newMonitorLife(seed uint64) *monitorLife {
	dice := rand.New(rand.NewPCG(seed, 1))
	l := &monitorLife{dice: dice, key: ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32d", seed)), online: true}
	l.monitorScript = monitorScript{
		Box: randomID(dice), Trust: l.key.Public().(ed25519.PublicKey), Serial: 1<<60 + dice.Uint64N(100), Boot: dice.Uint32(),
		Numbers: map[string]float64{box.Memory: pick(dice, 256., 512, 2048), box.Cores: 2, box.UTCOffset: -3.5, box.CPU: 0},
	}
	l.control.Serial = l.Serial - 1
	for i := range 5 {
		l.blobs = append(l.blobs, box.NewBlob(fmt.Appendf(nil, "blob %d", i)))
	}
	draws := rand.New(rand.NewPCG(seed, 2))
	for range 1000 {
		l.Random = append(l.Random, draws.Float64())
	}
	l.group = monitor.NewGroup(l.time(), 1, monitor.Config{
		Trust: l.Trust, Latest: wire.Position{Serial: l.Serial}, Boot: l.Boot, Rand: rand.New(rand.NewPCG(seed, 2)), Expected: true,
		Beat:    func(_ box.ID, message []byte) bool { l.logf("beat %x", message); return l.online },
		Prepare: func(p box.Program) { l.unprepared = append(l.unprepared, p) },
		Moved:   func(_ box.ID, from, to box.State) { l.logf("%v to %v", from, to) },
	})
	l.group.Add(l.Box, &box.Attributes{Arch: "wasm", Numbers: l.Numbers}, true)
	return l
}

func (l *monitorLife) time() time.Time { return time.UnixMilli(l.now) }

func (l *monitorLife) logf(format string, args ...any) {
	l.transcript = append(l.transcript, fmt.Sprintf("%d ", l.now)+fmt.Sprintf(format, args...))
}

// step lets time pass, ticking when the monitor asks, and then does one thing.
func (l *monitorLife) step(last bool) {
	step := monitorStep{At: l.now + pick[int64](l.dice, 0, 3, 150, 700, 2500), Online: l.dice.IntN(10) > 0}
	for l.online = step.Online; l.now < step.At; {
		l.now = min(step.At, l.now+max(l.group.Tick(l.time()).Milliseconds(), 1))
	}
	l.group.Tick(l.time())
	var err error
	switch roll := l.dice.IntN(10); {
	case last:
		step.Kind = "signOff"
		l.group.SignOff(l.time(), 0)
	case l.dice.IntN(25) == 0:
		step.Kind = "connected"
		l.group.Connected(l.time(), 0)
	case roll < 4 && len(l.group.Missing()) > 0:
		blob := pick(l.dice, l.blobs...)
		step.Kind, step.Name, step.Bytes = "blob", blob.Digest.String(), pick(l.dice, blob.Bytes, blob.Bytes, blob.Bytes, []byte("altered"))
		err = l.group.HearBlob(wire.ImagePath(blob.Digest), step.Bytes)
	case roll < 6 && len(l.unprepared) > 0:
		step.Kind, step.Name = "prepared", programName(l.unprepared[0])
		l.group.Prepared(l.time(), l.unprepared[0])
		l.unprepared = l.unprepared[1:]
	case (roll == 6 || roll == 7) && len(l.control.Orders) > 0:
		order := pick(l.dice, l.control.Orders...)
		if status, _ := l.group.Box(0); roll == 7 && l.control.Order(status.Instance) != nil {
			order = *l.control.Order(status.Instance)
		}
		reset := wire.Reset{Instance: order.Instance, Generation: pick(l.dice, 0, order.Generation-1, order.Generation, wire.Forever, wire.Forever)}
		step.Kind, step.Bytes = "reset", reset.Append(nil)
		l.group.Reset(l.time(), l.Box, reset)
	default:
		step.Kind, step.Bytes = "control", l.nextControl()
		_, err = l.group.HearControl(l.time(), step.Bytes)
	}
	l.Steps = append(l.Steps, step)
	l.describe(step.Kind, err)
}

func (l *monitorLife) describe(kind string, refusal error) {
	var missing, unprepared []string
	for digest := range maps.Values(l.group.Missing()) {
		missing = append(missing, digest.String())
	}
	slices.Sort(missing)
	slices.SortFunc(l.unprepared, func(a, b box.Program) int { return strings.Compare(programName(a), programName(b)) })
	for _, program := range l.unprepared {
		unprepared = append(unprepared, programName(program))
	}
	running := ""
	if status, program, busy := l.group.Program(l.Box); busy {
		running = fmt.Sprintf("%x %s", status.Instance[:], program.Code.Bytes)
	}
	l.logf("%s refused=%t missing=%v unprepared=%v running=%s", kind, refusal != nil, missing, unprepared, running)
}

func (l *monitorLife) nextControl() []byte {
	c, dice := &l.control, l.dice
	c.Pace = wire.Pace{Interval: pick(dice, time.Second, time.Second, 3333*time.Millisecond, time.Minute), Spread: pick(dice, 0, 200*time.Millisecond, 2*time.Second)}
	c.Pace.Start, c.Pace.Window = pick(dice, 0, time.Hour, time.Hour), pick(dice, 0, time.Second, 7777*time.Millisecond)
	c.Addresses, c.Anchor, c.Agents = []string{"nats://a", "tls://b"}, []byte("anchor"), map[box.Platform]box.Digest{"linux-arm": {1}}
	c.Channel = pick[uint8](dice, 0, 0, 3)
	c.Orders = slices.DeleteFunc(c.Orders, func(wire.Order) bool { return dice.IntN(12) == 0 })
	if len(c.Orders) < 3 {
		c.Orders = append(c.Orders, l.newOrder())
	}
	order := &c.Orders[dice.IntN(len(c.Orders))]
	ticket, strength := wire.TicketOf(order.Instance, l.Box), order.Scale.Sum(&box.Attributes{Numbers: l.Numbers})
	order.Generation++
	order.Join = pick(dice, wire.Rank{}, wire.AnyRank, wire.Rank{Strength: strength, Ticket: ticket}, wire.Rank{Strength: strength, Ticket: ticket + 1}, wire.Rank{Strength: strength + 1})
	order.Keep = pick(dice, wire.Everyone, wire.Everyone, ticket+1, ticket)

	sent := *c
	sent.Serial = pick(dice, c.Serial+1, c.Serial+1, c.Serial+1, c.Serial+1000, c.Serial, c.Serial-1)
	file := sent.Sign(l.key)
	if dice.IntN(10) == 0 {
		file[dice.IntN(len(file))] ^= 1
		return file
	}
	c.Serial = max(c.Serial, sent.Serial)
	return file
}

func (l *monitorLife) newOrder() wire.Order {
	dice := l.dice
	require, _ := box.ParseRequirements(pick(dice, "", "", "", "", "mem>=512", "mem<512,arch!=arm", "arch=wasm,cores=2", "arch=arm64", "gpu!=1", "utc-offset>-4,mem<=1e6"))
	if dice.IntN(15) == 0 {
		require = box.Requirements{{Name: "mem", Operator: "~"}} // of a later station
	}
	return wire.Order{
		Instance: uuid.UUID(randomID(dice)), Require: require, Upcoming: dice.IntN(5) == 0, Lifetime: pick(dice, 0, 0, 0, 2*time.Second),
		Scale: pick(dice, nil, box.Scale{box.Memory: 100, box.UTCOffset: 1, "gpu": 1}, box.Scale{box.Memory: 1e-9}),
		Image: box.Image{
			Programs: map[box.Platform]box.Digest{pick(dice, box.WASI, box.WASI, box.WASI, "linux-wasm"): pick(dice, l.blobs[:3]...).Digest, "linux-arm": {2}},
			Data:     pick(dice, box.Digest{}, l.blobs[3].Digest, l.blobs[4].Digest),
		},
	}
}

func TestTheMonitorsHaveTheSameTranscripts(t *testing.T) {
	t.Parallel()
	const lives, steps = 40, 150
	var scripts []monitorScript
	var want [][]string
	for seed := range uint64(lives) {
		l := newMonitorLife(seed)
		for i := range steps {
			l.step(i == steps-1)
		}
		scripts, want = append(scripts, l.monitorScript), append(want, l.transcript)
	}
	got := playInBrowser[[][]string](t, "monitor.js", scripts)
	for seed := range want {
		compareLines(t, fmt.Sprint("seed ", seed), got[seed], want[seed])
	}
	wantOften(t, want, "idle to loading", "loading to busy", "busy to idle", "loading to idle", "blob refused=true", "control refused=true")
}

// wantOften makes sure that the transcripts reach what they are meant to compare.
func wantOften(t *testing.T, transcripts [][]string, events ...string) {
	all := strings.Join(slices.Concat(transcripts...), "\n")
	for _, event := range events {
		if n := strings.Count(all, event); n < 20 {
			t.Errorf("the transcripts have %q only %d times", event, n)
		}
	}
}
