package playout

import (
	"context"
	"io"
	"maps"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

// wholeCycles ends a service when its cycles, its events and its tables are all out.
type wholeCycles struct {
	*tsmux.Mux
	ctx     context.Context
	sender  *carousel.Sender
	cycles  int
	opening *opening // nil once it is complete
}

func (w *wholeCycles) Read(b []byte) (n int, err error) {
	for ; n+tsmux.PacketSize <= len(b); n += tsmux.PacketSize {
		if w.opening == nil && w.sender.Cycles() >= w.cycles && w.sender.PendingEvents() == 0 {
			return n, io.EOF
		}
		p := (*tsmux.Packet)(b[n:])
		if w.Next(p); w.opening != nil && w.opening.completedBy(p) {
			w.opening = nil
		}
	}
	if w.ctx.Err() != nil {
		return n, io.EOF
	}
	return n, nil
}

// opening is what even the shortest service holds: every table, and enough PCRs to tell its rate.
type opening struct {
	demux   *tsmux.Demux
	missing map[uint8]bool
	pcrs    int
}

func newOpening(sender *carousel.Sender) *opening {
	o := &opening{missing: map[uint8]bool{
		tsmux.TablePAT: true, tsmux.TablePMT: true, tsmux.TableSDT: true, tsmux.TableNIT: true,
		tsmux.TableAIT: len(sender.Config().Applications) > 0,
	}}
	maps.DeleteFunc(o.missing, func(_ uint8, sent bool) bool { return !sent })
	o.demux = tsmux.NewDemux(func(_ tsmux.PID, s tsmux.Section) { delete(o.missing, s.TableID()) })
	o.demux.Filter = func(tsmux.PID) bool { return len(o.missing) > 0 }
	return o
}

func (o *opening) completedBy(p *tsmux.Packet) bool {
	if _, ok := p.PCR(); ok {
		o.pcrs++
	}
	o.demux.Feed(p)
	return o.pcrs >= 2 && len(o.missing) == 0
}
