package playout

import (
	"context"
	"io"
	"maps"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

// cycleLimit ends a service once its cycles, its events and its tables have all been sent.
type cycleLimit struct {
	*tsmux.Mux
	ctx      context.Context
	sender   *carousel.Sender
	cycles   int
	required *requiredContent // nil once it is complete
}

func (w *cycleLimit) Read(b []byte) (n int, err error) {
	for ; n+tsmux.PacketSize <= len(b); n += tsmux.PacketSize {
		if w.required == nil && w.sender.Cycles() >= w.cycles && w.sender.PendingEvents() == 0 {
			return n, io.EOF
		}
		p := (*tsmux.Packet)(b[n:])
		w.Next(p)
		if w.required == nil {
			continue
		}
		w.required.feed(p)
		if w.required.complete() {
			w.required = nil
		}
	}
	if w.ctx.Err() != nil {
		return n, io.EOF
	}
	return n, nil
}

// requiredContent tracks what even the shortest service must hold: every table, and two PCRs to give its rate.
type requiredContent struct {
	demux   *tsmux.Demux
	missing map[uint8]bool
	pcrs    int
}

func newRequiredContent(sender *carousel.Sender) *requiredContent {
	o := &requiredContent{missing: map[uint8]bool{
		tsmux.TablePAT: true, tsmux.TablePMT: true, tsmux.TableSDT: true, tsmux.TableNIT: true,
		tsmux.TableAIT: len(sender.Config().Applications) > 0,
	}}
	maps.DeleteFunc(o.missing, func(_ uint8, sent bool) bool { return !sent })
	o.demux = tsmux.NewDemux(func(_ tsmux.PID, s tsmux.Section) { delete(o.missing, s.TableID()) })
	o.demux.Filter = func(tsmux.PID) bool { return len(o.missing) > 0 }
	return o
}

func (o *requiredContent) feed(p *tsmux.Packet) {
	if _, ok := p.PCR(); ok {
		o.pcrs++
	}
	o.demux.Feed(p)
}

func (o *requiredContent) complete() bool { return o.pcrs >= 2 && len(o.missing) == 0 }
