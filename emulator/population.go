package emulator

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"runtime"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/pna/dve"
)

// Population is which boxes an audience has. The same seed gives the same boxes.
type Population struct {
	Size int // boxes that are on at any time, from 1 to [MaxSize]
	Seed uint64
	// Boxes, when set, gives the attributes of each box in turn, and starts over if
	// it runs out. Otherwise boxes are drawn from [Models].
	Boxes []*box.Attributes
}

// Models returns a mix of set-top boxes, from the cheapest to the best: 4 kinds
// of processor, each with 3 sizes of memory and 4 direct channels. With native
// they all have this machine's architecture, and run native images as it confines them.
func Models(native bool) []*box.Attributes {
	var models []*box.Attributes
	ownRoot := native && dve.OwnRootSupport()
	for _, chip := range []struct {
		arch     string
		cpu, mem float64
	}{{"mipsle", 600, 128}, {"arm", 1000, 256}, {"arm64", 1500, 512}, {"amd64", 2000, 1024}} {
		if native {
			chip.arch = runtime.GOARCH
		}
		for _, mem := range []float64{chip.mem, 2 * chip.mem, 4 * chip.mem} {
			for _, bandwidth := range []float64{150, 1000, 10_000, 100_000} {
				models = append(models, &box.Attributes{Arch: chip.arch, Native: native, OwnRoot: ownRoot, Numbers: map[string]float64{
					box.CPU: chip.cpu, box.Memory: mem, box.Bandwidth: bandwidth, box.Cores: 1,
				}})
			}
		}
	}
	return models
}

var mixedModels = Models(false)

// Suitable counts the boxes that are on at the start, meet the requirements and can run the image.
func (p *Population) Suitable(image box.Image, require box.Requirements) int {
	suits := map[*box.Attributes]bool{}
	count := 0
	for i := range p.Size {
		a := p.attributes(i)
		ok, known := suits[a]
		if !known {
			_, runnable := image.PlatformFor(a)
			ok = runnable && require.MetBy(a)
			suits[a] = ok
		}
		if ok {
			count++
		}
	}
	return count
}

func (p *Population) attributes(index int) *box.Attributes {
	if len(p.Boxes) > 0 {
		return p.Boxes[index%len(p.Boxes)]
	}
	return mixedModels[p.draws(index).Uint64()%uint64(len(mixedModels))]
}

// id gives each of total boxes an equal range of the ids, so that they come in
// rising order and an id tells its box without a table.
func (p *Population) id(index, total int) box.ID {
	draws, span := p.draws(index), math.MaxUint64/uint64(total)
	var random [16]byte
	binary.BigEndian.PutUint64(random[8:], draws.Uint64())
	binary.BigEndian.PutUint64(random[:8], uint64(index)*span+draws.Uint64()%span)
	return box.EmulatedID(random)
}

func indexOf(id box.ID, total int) int {
	return int(min(binary.BigEndian.Uint64(id[:8])/(math.MaxUint64/uint64(total)), uint64(total-1)))
}

func (p *Population) draws(index int) *rand.PCG { return rand.NewPCG(p.Seed, uint64(index)) }
