package playout

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

// cycleLimit ends a multiplex once its cycles, its events and its tables have all been sent.
type cycleLimit struct {
	*tsmux.Mux
	ctx      context.Context
	senders  []*carousel.Sender
	cycles   int
	required *requiredContent // nil once it is complete
}

func newCycleLimit(ctx context.Context, mux *tsmux.Mux, l *layout, cycles int) *cycleLimit {
	w := &cycleLimit{Mux: mux, ctx: ctx, cycles: cycles}
	for _, p := range l.parts {
		w.senders = append(w.senders, p.sender)
	}
	if !l.services[0].Bare {
		w.required = newRequiredContent(len(l.aits) > 0)
	}
	return w
}

func (w *cycleLimit) hasMore(s *carousel.Sender) bool {
	return s.Cycles() < w.cycles || s.PendingEvents() > 0
}

func (w *cycleLimit) Read(b []byte) (n int, err error) {
	for ; n+tsmux.PacketSize <= len(b); n += tsmux.PacketSize {
		if w.required == nil && !slices.ContainsFunc(w.senders, w.hasMore) {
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

func newRequiredContent(hasAIT bool) *requiredContent {
	o := &requiredContent{missing: map[uint8]bool{
		tsmux.TablePAT: true, tsmux.TablePMT: true, tsmux.TableSDT: true, tsmux.TableNIT: true,
		tsmux.TableAIT: hasAIT,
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
