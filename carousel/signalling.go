package carousel

import (
	"bytes"
	"slices"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

const (
	// 65,519 modules need 585 DIIs.
	maxDIIs = 1024
	// After this many repeats of one message, another that has not arrived is
	// taken not to exist.
	conclusiveRepeats = 3
)

// pidSignalling holds the DSI and the DIIs of one PID.
type pidSignalling struct {
	pid     tsmux.PID
	seen    bool // false for a configured PID that has carried no message yet
	skipped bool // its carousel lacks ReceiverConfig.Holding, and has not changed since
	dsi     *dsmcc.DSI
	root    *biop.Reference // if the DSI is an object carousel's
	repeats int             // of the DSI or, without one, of the most frequent DII
	diis    []*receivedDII  // the latest to change comes last
}

// receivedDII is a DII with its modules indexed by id.
type receivedDII struct {
	dsmcc.DII
	pid     tsmux.PID
	body    []byte
	byID    map[uint16]int
	repeats int
}

// signalling holds the DSI and DIIs of every PID with DSM-CC sections, in order of first
// appearance. It compares messages by their bytes, because generators reuse version numbers.
type signalling struct {
	pids        []*pidSignalling
	byPID       map[tsmux.PID]*pidSignalling
	diis        int
	moduleBytes int64 // bytes of all modules
}

func (s *signalling) forPID(pid tsmux.PID) *pidSignalling {
	p := s.byPID[pid]
	if p == nil {
		p = &pidSignalling{pid: pid}
		s.pids, s.byPID[pid] = append(s.pids, p), p
	}
	return p
}

// handleDSI records a DSI. It reports true if the DSI has changed, or has just
// repeated often enough to stop waiting for other messages.
func (p *pidSignalling) handleDSI(message dsmcc.Message) bool {
	dsi, err := message.DSI()
	if err != nil {
		return false
	}
	if p.dsi == nil {
		p.repeats = 0
	}
	p.repeats++
	if p.dsi != nil && bytes.Equal(p.dsi.Private, dsi.Private) {
		return p.repeats == conclusiveRepeats
	}
	p.dsi, p.root = &dsmcc.DSI{Transaction: dsi.Transaction, Private: bytes.Clone(dsi.Private)}, nil
	if root, err := biop.ParseGateway(dsi.Private); err == nil {
		p.root = &root
	}
	return true
}

// handleDII records a DII, and reports as handleDSI does. At maxDIIs, a new
// DII replaces the oldest one of its PID.
func (s *signalling) handleDII(p *pidSignalling, message dsmcc.Message) bool {
	const downloadIDSize = 4
	transaction := dsmcc.Transaction(message.ID)
	same := slices.IndexFunc(p.diis, func(d *receivedDII) bool {
		return d.Transaction.Identification() == transaction.Identification() && bytes.HasPrefix(message.Body, d.body[:downloadIDSize])
	})
	if same >= 0 && p.diis[same].Transaction == transaction && bytes.Equal(p.diis[same].body, message.Body) {
		p.diis[same].repeats++
		if p.dsi == nil {
			p.repeats = max(p.repeats, p.diis[same].repeats)
		}
		return p.dsi == nil && p.diis[same].repeats == conclusiveRepeats
	}
	message.Body = bytes.Clone(message.Body)
	dii, err := message.DII()
	full := s.diis >= maxDIIs
	if err != nil || full && len(p.diis) == 0 {
		return false
	}
	if same >= 0 || full {
		replaced := max(same, 0)
		s.addToTotals(p.diis[replaced], -1)
		p.diis = slices.Delete(p.diis, replaced, replaced+1)
	}
	d := &receivedDII{DII: dii, pid: p.pid, body: message.Body, byID: make(map[uint16]int, len(dii.Modules)), repeats: 1}
	for i, module := range dii.Modules {
		d.byID[module.ID] = i
	}
	s.addToTotals(d, 1)
	p.diis = append(p.diis, d)
	return true
}

// addToTotals adds a DII to the totals with a sign of 1, or removes it with -1.
func (s *signalling) addToTotals(d *receivedDII, sign int) {
	s.diis += sign
	for _, module := range d.Modules {
		s.moduleBytes += int64(sign) * int64(module.Size)
	}
}

// findDII returns the DII that lists a reference's module. Some generators put a wrong
// transaction id into references, so without a match it is the latest such DII.
func (p *pidSignalling) findDII(ref biop.Reference) (found *receivedDII) {
	if p == nil {
		return nil
	}
	for _, d := range p.diis {
		if _, ok := d.byID[ref.Module]; !ok || d.Download != ref.Carousel {
			continue
		}
		found = d
		if d.Transaction.Identification() == dsmcc.Transaction(ref.Transaction).Identification() {
			break
		}
	}
	return found
}

// isOneLayer reports whether the PID is a data carousel without a DSI.
func (p *pidSignalling) isOneLayer(ended bool) bool {
	if p.dsi != nil || len(p.diis) == 0 {
		return false
	}
	for _, d := range p.diis {
		for _, module := range d.Modules {
			if info, ok := biop.ParseModuleInfo(module.Info); ok && info.Tagged {
				return false
			}
		}
	}
	return ended || p.repeats >= conclusiveRepeats || p.diis[0].Transaction.Identification() == 0
}
