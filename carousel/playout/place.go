package playout

import (
	"fmt"
	"maps"
	"slices"

	"github.com/oddci/oddci/tsmux"
)

// slotKind is a kind of number that streams must not share.
type slotKind uint8

const (
	slotPID slotKind = iota
	slotTag
	slotCarouselID
)

// slot names a number of a carousel, a feed or a program, from one plan to the next.
type slot struct {
	kind        slotKind
	owner, role string
}

// request asks for a number that is free on all of programs. The program 0 stands for the whole plan.
type request struct {
	slot
	programs []uint16
	// fixed, if set, is the only number that will do. Otherwise the search begins at first.
	fixed, first uint32
	line         int
	hint         string // for when fixed is taken
}

// placer chooses PIDs, component tags and carousel ids.
type placer struct {
	hosts    map[uint16]*tsmux.Host // empty in a multiplex of its own
	previous map[slot]uint32
	requests []request
	numbers  map[slot]uint32
	taken    map[claim]bool
}

type claim struct {
	kind    slotKind
	program uint16
	number  uint32
}

// resolve serves the fixed requests first, then those that had a number before, and then the rest.
func (p *placer) resolve(plan *Plan) error {
	p.numbers, p.taken = map[slot]uint32{}, map[claim]bool{}
	for _, r := range p.requests {
		if r.fixed == 0 {
			continue
		}
		if !p.isFree(r, r.fixed) {
			return plan.at(r.line, p.refusal(r))
		}
		p.grant(r, r.fixed)
	}
	for _, r := range p.requests {
		if number := p.previous[r.slot]; r.fixed == 0 && number != 0 && p.isFree(r, number) {
			p.grant(r, number)
		}
	}
	for _, r := range p.requests {
		if p.numbers[r.slot] != 0 {
			continue
		}
		number := p.search(r, r.first)
		if number == 0 {
			return plan.errorf(r.line, "no PID or component tag is left for %s", r.owner)
		}
		p.grant(r, number)
	}
	return nil
}

func (p *placer) grant(r request, number uint32) {
	p.numbers[r.slot] = number
	for _, program := range r.programs {
		p.taken[claim{r.kind, program, number}] = true
	}
}

// search avoids the PIDs of the previous plan too, which receivers may still take for something else.
func (p *placer) search(r request, from uint32) uint32 {
	// Neither DVB nor ISDB reserves these PIDs.
	least, most := [...]uint32{0x30, 1, 1}[r.kind], [...]uint32{0x1FC7, 0xFF, 0xFFFF}[r.kind]
	span := most - least + 1
	for i := range span {
		number := least + (max(from, least)-least+i)%span
		if p.isFree(r, number) && (r.kind != slotPID || !p.wasPID(number)) {
			return number
		}
	}
	return 0
}

func (p *placer) wasPID(number uint32) bool {
	for s, was := range p.previous {
		if s.kind == slotPID && was == number {
			return true
		}
	}
	return false
}

func (p *placer) isFree(r request, number uint32) bool {
	return !slices.ContainsFunc(r.programs, func(program uint16) bool {
		return p.taken[claim{r.kind, program, number}] || p.inputUses(r, program, number)
	})
}

func (p *placer) inputUses(r request, program uint16, number uint32) bool {
	host := p.hosts[program]
	if r.kind == slotPID {
		// If the input takes a PID that is on air, the inserter moves the stream by itself.
		uses := func(h *tsmux.Host) bool { return h.UsesPID(tsmux.PID(number)) }
		return p.previous[r.slot] != number && slices.ContainsFunc(slices.Collect(maps.Values(p.hosts)), uses)
	}
	return host != nil && (r.kind == slotTag && host.UsesTag(uint8(number)) || r.kind == slotCarouselID && host.UsesCarouselID(number))
}

func (p *placer) refusal(r request) error {
	if r.kind == slotPID {
		return fmt.Errorf("PID %v is taken: %v is free", tsmux.PID(r.fixed), tsmux.PID(p.search(r, r.fixed)))
	}
	where := "the plan"
	for _, program := range r.programs {
		if one := (request{slot: r.slot, programs: []uint16{program}}); program != 0 && !p.isFree(one, r.fixed) {
			where = fmt.Sprint("program ", program)
		}
	}
	if r.kind == slotTag {
		return fmt.Errorf("%s already uses component tag %d: %d is free%s", where, r.fixed, p.search(r, r.fixed), r.hint)
	}
	return fmt.Errorf("%s already has a carousel with id %d: %d is free%s", where, r.fixed, p.search(r, 1), r.hint)
}

func (p *placer) askPID(owner, role string, fixed, first tsmux.PID, line int) {
	p.requests = append(p.requests, request{slot: slot{slotPID, owner, role}, programs: []uint16{0}, fixed: uint32(fixed), first: uint32(first), line: line})
}

func (p *placer) pid(owner, role string) tsmux.PID {
	return tsmux.PID(p.numbers[slot{slotPID, owner, role}])
}
