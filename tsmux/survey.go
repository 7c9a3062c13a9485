package tsmux

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/internal/field"
)

// survey learns what a multiplex holds before anything is inserted into it.
type survey struct {
	demux   *Demux
	pmtPIDs map[uint16]PID
	order   []uint16 // program numbers, as the PAT lists them
	pmts    map[uint16]PMT
	aits    map[PID]*subTables
	used    pidSet

	RateMeter
	packets int64
	nulls   [layerCount]int64
	layers  [pidCount]Layer
	// untransmitted counts the packets that an ISDB-Tb modulator would not transmit.
	untransmitted int64
}

func newSurvey() *survey {
	s := &survey{pmtPIDs: map[uint16]PID{}, pmts: map[uint16]PMT{}, aits: map[PID]*subTables{}}
	s.demux = NewDemux(s.handleSection)
	return s
}

func (s *survey) observe(p *Packet, frame []byte) {
	s.packets++
	s.Feed(p)
	switch pid, layer := p.PID(), layerOf(frame); {
	case !intact(p):
	case pid == PIDNull:
		s.nulls[layer]++
	default:
		s.used[pid], s.layers[pid] = true, layer
		if !layer.transmitted() && pid != pidISDBInformation {
			s.untransmitted++
		}
		s.demux.Feed(p)
	}
}

func intact(p *Packet) bool { return p[0] == SyncByte && !p.Damaged() }

func (s *survey) handleSection(pid PID, section Section) {
	if !section.Current() {
		return
	}
	switch section.TableID() {
	case TablePAT:
		if pat, err := ParsePAT(section); err == nil && pid == PIDPAT {
			s.handlePAT(pat)
		}
	case TablePMT:
		if pmt, err := ParsePMT(section); err == nil {
			s.pmts[pmt.Program] = pmt
			s.used.addProgram(pmt)
		}
	case TableAIT:
		if s.aits[pid] == nil {
			s.aits[pid] = new(subTables)
		}
		s.aits[pid].add(section, 0)
	}
}

func (s *survey) handlePAT(pat PAT) {
	for _, program := range pat.Programs {
		s.used[program.PID] = true
		if _, known := s.pmtPIDs[program.Number]; !known && program.Number != 0 {
			s.order = append(s.order, program.Number)
		}
		s.pmtPIDs[program.Number] = program.PID
	}
}

func (s *survey) elapsed() time.Duration { return s.rate.timeOf(s.packets).Duration() }

// program returns the PMT of the given program, or for 0 that of the first.
func (s *survey) program(number uint16) (PMT, error) {
	if len(s.order) == 0 {
		return PMT{}, errors.New("the input has no PAT that lists a program, so there is nothing to insert into")
	}
	if number != 0 && !slices.Contains(s.order, number) {
		return PMT{}, fmt.Errorf("the input has no program %d: its programs are %v", number, s.order)
	}
	for _, candidate := range s.order {
		if pmt, seen := s.pmts[candidate]; seen && (number == 0 || number == candidate) {
			return pmt, nil
		}
	}
	return PMT{}, fmt.Errorf("the input's PAT lists programs %v, but the PMT is missing", s.order)
}

// layer returns the layer to insert into, or 0 if the input has no layers.
func (s *survey) layer(asked Layer, program uint16, packetSize int) (Layer, error) {
	if asked != 0 && packetSize != sizeWithTrailer {
		return 0, fmt.Errorf("layers exist only in an ISDB-Tb stream of 204-byte packets, and this one has %d-byte packets", packetSize)
	}
	if asked == 0 && (s.untransmitted == 0 || s.layers[pidISDBInformation] == 8) {
		return s.layers[s.pmtPIDs[program]], nil
	}
	return asked, nil
}

func (s *survey) nullRate(layer Layer) int64 {
	nulls := s.nulls[layer]
	if layer == 0 {
		for _, more := range s.nulls[1:] {
			nulls += more
		}
	}
	return s.rate.bitrate(float64(nulls) / float64(s.packets))
}

// sharedPIDs returns the PIDs that other programs list.
func (s *survey) sharedPIDs(program uint16) *pidSet {
	shared := new(pidSet)
	for pmt := range maps.Values(s.pmts) {
		if pmt.Program != program {
			shared.addProgram(pmt)
		}
	}
	return shared
}

// nextCounter returns the continuity counter with which a PID would go on.
func (s *survey) nextCounter(pid PID) uint8 {
	if a := s.demux.pids[pid]; a != nil {
		return a.counter + 1
	}
	return 0
}

type pidSet [pidCount]bool

func (set *pidSet) addProgram(pmt PMT) {
	set[pmt.PCRPID] = true
	set.addAccessControl(pmt.Descriptors)
	for _, component := range pmt.Components {
		set[component.PID] = true
		set.addAccessControl(component.Descriptors)
	}
}

func (set *pidSet) addAccessControl(ds Descriptors) {
	const tagConditionalAccess = 0x09
	for _, d := range ds {
		if r := field.NewReader(d.Data); d.Tag == tagConditionalAccess {
			r.U16()
			set[readPID(r)] = true
		}
	}
}
