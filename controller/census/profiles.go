package census

import (
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// profiles keeps each distinct set of attributes once. An audience has few
// models of box, so requirements are checked per profile and not per box.
type profiles struct {
	all   []profile
	index map[string]uint32
	free  []uint32
}

type profile struct {
	encoded    string
	attributes *box.Attributes // nil in a free entry
	boxes      int
	idle       int // of those
}

func (p *profiles) acquire(encoded []byte) (uint32, error) {
	i, known := p.index[string(encoded)]
	if !known {
		attributes, err := wire.ParseAttributes(encoded)
		if err != nil {
			return 0, err
		}
		if last := len(p.free) - 1; last >= 0 {
			i, p.free = p.free[last], p.free[:last]
		} else {
			i, p.all = uint32(len(p.all)), append(p.all, profile{})
		}
		p.all[i] = profile{encoded: string(encoded), attributes: attributes}
		p.index[p.all[i].encoded] = i
	}
	p.all[i].boxes++
	return i, nil
}

func (p *profiles) release(i uint32) {
	p.all[i].boxes--
	if p.all[i].boxes == 0 {
		delete(p.index, p.all[i].encoded)
		p.all[i] = profile{}
		p.free = append(p.free, i)
	}
}

// fit is whether the boxes of one profile suit an order, and their strength on its scale.
type fit struct {
	suits    bool
	strength uint32
}

func (p *profiles) fits(order *wire.Order) []fit {
	fits := make([]fit, len(p.all))
	for i, profile := range p.all {
		if profile.boxes > 0 && order.Suits(profile.attributes) {
			fits[i] = fit{true, order.Scale.Sum(profile.attributes)}
		}
	}
	return fits
}
