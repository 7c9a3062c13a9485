package tsmux

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/internal/field"
)

// ErrNoProgram means that the input lacks a program, or its PMT.
var ErrNoProgram = errors.New("the input has no program")

// survey knows what a multiplex holds. At first it reads every PID. Once insertion has
// begun, it is given the tables and the counts of packets.
type survey struct {
	demux   *Demux
	pmtPIDs map[uint16]PID
	order   []uint16 // program numbers, as the PAT lists them
	pmts    map[uint16]PMT
	aits    map[PID]*subTables
	used    pidSet
	// The sections last read spare parsing their repeats. changes counts the others.
	lastPAT  Section
	lastPMTs map[uint16]Section
	changes  int

	RateMeter
	packets int64
	nulls   [layerCount]int64
	layers  [pidCount]Layer
	// untransmitted counts the packets that an ISDB-Tb modulator would not transmit.
	untransmitted int64
}

func newSurvey() *survey {
	s := &survey{pmtPIDs: map[uint16]PID{}, pmts: map[uint16]PMT{}, aits: map[PID]*subTables{}, lastPMTs: map[uint16]Section{}}
	s.demux = NewDemux(func(pid PID, section Section) { s.handleSection(pid, section, 0) })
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

func (s *survey) handleSection(pid PID, section Section, now time.Duration) {
	switch {
	case !section.Current():
	case section.TableID() == TablePAT && pid == PIDPAT && !bytes.Equal(section, s.lastPAT):
		s.lastPAT = append(s.lastPAT[:0], section...)
		if pat, err := ParsePAT(section); err == nil {
			s.handlePAT(pat, section.Header().Last == 0)
		}
	case section.TableID() == TablePMT && !bytes.Equal(section, s.lastPMTs[section.Extension()]):
		s.lastPMTs[section.Extension()] = slices.Clone(section)
		if pmt, err := ParsePMT(section); err == nil {
			s.pmts[pmt.Program] = pmt
			s.used.addProgram(pmt)
			s.changes++
		}
	case section.TableID() == TableAIT:
		if s.aits[pid] == nil {
			s.aits[pid] = new(subTables)
		}
		known := len(s.aits[pid].all)
		s.aits[pid].add(section, now)
		s.changes += len(s.aits[pid].all) - known
	}
}

// handlePAT takes a section of the PAT. Only one that is the whole table shows which programs have left.
func (s *survey) handlePAT(pat PAT, whole bool) {
	order, changed := slices.Clone(s.order), false
	for _, number := range order {
		if whole && !slices.ContainsFunc(pat.Programs, func(p Program) bool { return p.Number == number }) {
			s.order = slices.DeleteFunc(s.order, func(n uint16) bool { return n == number })
			delete(s.pmtPIDs, number)
			delete(s.pmts, number)
			delete(s.lastPMTs, number)
		}
	}
	for _, program := range pat.Programs {
		s.used[program.PID] = true
		pid, known := s.pmtPIDs[program.Number]
		if program.Number == 0 {
			continue
		}
		if !known {
			s.order = append(s.order, program.Number)
		}
		s.pmtPIDs[program.Number], changed = program.PID, changed || pid != program.PID
	}
	if changed || !slices.Equal(order, s.order) {
		s.changes++
	}
}

// program checks that a program's PMT is known, and for 0 returns the first such program.
func (s *survey) program(number uint16) (uint16, error) {
	if len(s.order) == 0 {
		return 0, fmt.Errorf("%w: there is no PAT that lists one", ErrNoProgram)
	}
	if number != 0 && !slices.Contains(s.order, number) {
		return 0, fmt.Errorf("%w %d: its programs are %v", ErrNoProgram, number, s.order)
	}
	for _, candidate := range s.order {
		if _, seen := s.pmts[candidate]; seen && (number == 0 || number == candidate) {
			return candidate, nil
		}
	}
	return 0, fmt.Errorf("%w to insert into: its PAT lists %v, but the PMT is missing", ErrNoProgram, s.order)
}

// host returns a copy of what is known of a program, without the rates.
func (s *survey) host(program uint16, policy AITPolicy) *Host {
	used := s.used
	host := &Host{
		PMT: s.pmts[program], Programs: slices.Clone(s.order),
		policy: policy, aitTypes: map[PID][]uint16{}, used: &used, shared: s.listedPIDs(program),
	}
	for pid, tables := range s.aits {
		for _, sub := range tables.all {
			host.aitTypes[pid] = append(host.aitTypes[pid], sub.extension)
		}
	}
	return host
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

func (s *survey) nullShare(layer Layer) float64 {
	nulls := s.nulls[layer]
	if layer == 0 {
		for _, more := range s.nulls[1:] {
			nulls += more
		}
	}
	return float64(nulls) / float64(max(s.packets, 1))
}

// age is called each second, and makes the counts a moving average over a few seconds.
func (s *survey) age() {
	s.packets -= s.packets / 3
	for layer := range s.nulls {
		s.nulls[layer] -= s.nulls[layer] / 3
	}
}

// listedPIDs returns the PIDs that the tables now list, apart from those of one program.
func (s *survey) listedPIDs(except uint16) *pidSet {
	listed := new(pidSet)
	for _, pmt := range s.pmts {
		if pmt.Program != except {
			listed.addProgram(pmt)
		}
	}
	for _, pid := range s.pmtPIDs {
		listed[pid] = true
	}
	return listed
}

// tablePIDs returns the PIDs of the PMTs and the AITs.
func (s *survey) tablePIDs() (pids []PID) {
	for _, pid := range s.pmtPIDs {
		pids = append(pids, pid)
	}
	for _, pmt := range s.pmts {
		for _, c := range pmt.Components {
			if signalsAIT(c) || c.Type == StreamTypeAIT {
				pids = append(pids, c.PID)
			}
		}
	}
	return pids
}

func (s *survey) sharesPMTPID(program uint16) bool {
	return slices.ContainsFunc(s.order, func(other uint16) bool { return other != program && s.pmtPIDs[other] == s.pmtPIDs[program] })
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
