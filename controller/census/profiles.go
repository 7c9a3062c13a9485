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
	idle       int     // of those
	suits      slotSet // the instances that they could serve in
}

type slotSet [(wire.MaxOrders + 1) / 64]uint64

func (s *slotSet) has(i slot) bool { return s[i/64]>>(i%64)&1 == 1 }

func (s *slotSet) set(i slot, has bool) {
	s[i/64] &^= 1 << (i % 64)
	if has {
		s[i/64] |= 1 << (i % 64)
	}
}

func (p *profiles) acquire(encoded []byte, instances []*instance) (uint32, error) {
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
		for _, in := range instances {
			p.all[i].suits.set(in.slot, in.order.Suits(attributes))
		}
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

// match notes which profiles suit a new instance, and counts their boxes.
func (p *profiles) match(in *instance) {
	for i := range p.all {
		profile := &p.all[i]
		profile.suits.set(in.slot, profile.boxes > 0 && in.order.Suits(profile.attributes))
		if profile.suits.has(in.slot) {
			in.suitable, in.available = in.suitable+profile.boxes, in.available+profile.idle
		}
	}
}

// strengths returns each profile's strength on an instance's scale, or -1 where it does not suit.
func (p *profiles) strengths(in *instance) []int64 {
	strengths := make([]int64, len(p.all))
	for i := range p.all {
		strengths[i] = -1
		if p.all[i].suits.has(in.slot) {
			strengths[i] = int64(in.order.Scale.Sum(p.all[i].attributes))
		}
	}
	return strengths
}
