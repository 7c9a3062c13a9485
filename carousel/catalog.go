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
	// After this many repeats of one message, another that has not come is
	// taken not to exist.
	patience = 3
)

// track is the DSM-CC signalling of one PID.
type track struct {
	pid     tsmux.PID
	heard   bool // false for a PID that was asked for and has shown nothing
	passed  bool // it lacks ReceiverConfig.Holding, and has not changed since
	dsi     *dsmcc.DSI
	root    *biop.Reference // if the DSI is an object carousel's
	repeats int             // of the DSI or, without one, of the most frequent DII
	diis    []*index        // the latest to change comes last
}

// index is a DII.
type index struct {
	dsmcc.DII
	pid     tsmux.PID
	body    []byte
	byID    map[uint16]int
	repeats int
}

// catalog is the signalling of every PID with DSM-CC sections, in the order of
// their appearance. It compares bytes, because generators reuse version numbers.
type catalog struct {
	tracks []*track
	byPID  map[tsmux.PID]*track
	diis   int
	listed int64 // bytes of all modules
}

func (c *catalog) track(pid tsmux.PID) *track {
	t := c.byPID[pid]
	if t == nil {
		t = &track{pid: pid}
		c.tracks, c.byPID[pid] = append(c.tracks, t), t
	}
	return t
}

// takeDSI reports whether the message tells anything new.
func (t *track) takeDSI(message dsmcc.Message) bool {
	dsi, err := message.DSI()
	if err != nil {
		return false
	}
	if t.dsi == nil {
		t.repeats = 0
	}
	if t.repeats++; t.dsi != nil && bytes.Equal(t.dsi.Private, dsi.Private) {
		return t.repeats == patience
	}
	t.dsi, t.root = &dsmcc.DSI{Transaction: dsi.Transaction, Private: bytes.Clone(dsi.Private)}, nil
	if root, err := biop.ParseGateway(dsi.Private); err == nil {
		t.root = &root
	}
	return true
}

// takeDII reports whether the message tells anything new.
func (c *catalog) takeDII(t *track, message dsmcc.Message) bool {
	const downloadIDSize = 4
	transaction := dsmcc.Transaction(message.ID)
	same := slices.IndexFunc(t.diis, func(x *index) bool {
		return x.Transaction.Identification() == transaction.Identification() && bytes.HasPrefix(message.Body, x.body[:downloadIDSize])
	})
	if same >= 0 && t.diis[same].Transaction == transaction && bytes.Equal(t.diis[same].body, message.Body) {
		t.diis[same].repeats++
		if t.dsi == nil {
			t.repeats = max(t.repeats, t.diis[same].repeats)
		}
		return t.dsi == nil && t.diis[same].repeats == patience
	}
	message.Body = bytes.Clone(message.Body)
	dii, err := message.DII()
	if err != nil || same < 0 && c.diis >= maxDIIs && len(t.diis) == 0 {
		return false
	}
	if same >= 0 || c.diis >= maxDIIs {
		c.count(t.diis[max(same, 0)], -1)
		t.diis = slices.Delete(t.diis, max(same, 0), max(same, 0)+1)
	}
	x := &index{DII: dii, pid: t.pid, body: message.Body, byID: make(map[uint16]int, len(dii.Modules)), repeats: 1}
	for i, module := range dii.Modules {
		x.byID[module.ID] = i
	}
	c.count(x, 1)
	t.diis = append(t.diis, x)
	return true
}

func (c *catalog) count(x *index, sign int) {
	c.diis += sign
	for _, module := range x.Modules {
		c.listed += int64(sign) * int64(module.Size)
	}
}

// listing returns the DII that lists a reference's module: the one that it
// names or, as some generators name none rightly, the latest.
func (t *track) listing(ref biop.Reference) (found *index) {
	if t == nil {
		return nil
	}
	for _, x := range t.diis {
		if _, ok := x.byID[ref.Module]; !ok || x.Download != ref.Carousel {
			continue
		}
		if found = x; x.Transaction.Identification() == dsmcc.Transaction(ref.Transaction).Identification() {
			break
		}
	}
	return found
}

// oneLayer reports whether the PID is a data carousel without a DSI.
func (t *track) oneLayer(ended bool) bool {
	if t.dsi != nil || len(t.diis) == 0 {
		return false
	}
	for _, x := range t.diis {
		for _, module := range x.Modules {
			if info, ok := biop.ParseModuleInfo(module.Info); ok && info.Tagged {
				return false
			}
		}
	}
	return ended || t.repeats >= patience || t.diis[0].Transaction.Identification() == 0
}
