package playout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	// A feed's streams get this much more than they were seen to need, so that their queues drain.
	feedMargin  = 1.05
	minFeedRate = 8 * tsmux.PacketBits
	// A feed whose first packets have no PCR has none.
	maxPacketsToClock = 1 << 13
)

// feed takes the sections of another process's carousel, and sends them anew. So whatever
// happens to that process or to the link, the multiplex gets whole sections and even counters.
type feed struct {
	from    string
	bitrate atomic.Int64 // stated by the plan
	close   func()
	// accepted is what is on air. The engine's lock guards it.
	accepted *signalled

	packets, dropped atomic.Int64
	heard            atomic.Pointer[time.Time]

	mutex   sync.Mutex
	signals *signalled // nil until the tables and the rates are known
	problem error

	// The rest belongs to the goroutine that reads.
	pmtPID  tsmux.PID
	program uint16
	pmt     *tsmux.PMT
	aits    map[tsmux.PID]*aitCollector
	streams map[tsmux.PID]*feedStream
	meter   tsmux.RateMeter
	window  int64 // packets since the rates were last measured
}

type feedStream struct {
	queue   *sectionQueue
	packets float64 // that this window's sections need
	rate    int64
}

// openFeeds opens the feeds of a plan, and shares those that are open already.
func (e *Engine) openFeeds(c *content) error {
	for _, spec := range c.plan.Feeds[len(c.feeds):] {
		at := slices.IndexFunc(e.wanted.feeds, func(f *feed) bool { return f.from == spec.From })
		if at >= 0 {
			e.wanted.feeds[at].bitrate.Store(spec.Bitrate)
			c.feeds = append(c.feeds, e.wanted.feeds[at])
			continue
		}
		ctx, cancel := context.WithCancel(e.ctx)
		in, err := tsio.Tune(ctx, spec.From, tsio.TuneConfig{Loop: true})
		if err != nil {
			cancel()
			return c.plan.at(spec.Line, err)
		}
		f := newFeed(spec)
		f.close = sync.OnceFunc(func() {
			cancel()
			in.Close()
		})
		c.feeds = append(c.feeds, f)
		e.background.Go(func() { f.run(ctx, in) })
	}
	return nil
}

func newFeed(spec Feed) *feed {
	f := &feed{from: spec.From, aits: map[tsmux.PID]*aitCollector{}, streams: map[tsmux.PID]*feedStream{}}
	f.bitrate.Store(spec.Bitrate)
	f.heard.Store(new(time.Now()))
	return f
}

// run reads until the feed is closed. A pipe is opened again for its next writer.
func (f *feed) run(ctx context.Context, in io.ReadCloser) {
	defer f.close()
	for ctx.Err() == nil {
		if in != nil {
			f.read(in)
			in.Close()
		}
		select {
		case <-ctx.Done():
		case <-time.After(superviseInterval):
			in, _ = tsio.Tune(ctx, f.from, tsio.TuneConfig{Loop: true}) // the silence raises the alarm
		}
	}
}

func (f *feed) read(in io.Reader) {
	reader, demux := tsmux.NewReader(in), tsmux.NewDemux(f.handleSection)
	for p, err := reader.Next(); err == nil; p, err = reader.Next() {
		if !reader.Buffered() {
			f.heard.Store(new(time.Now()))
		}
		f.packets.Add(1)
		demux.Feed(p)
		f.measure(p)
	}
}

func (f *feed) handleSection(pid tsmux.PID, section tsmux.Section) {
	switch {
	case f.streams[pid] != nil:
		// No two sections start in one packet.
		f.streams[pid].packets += max(1, float64(len(section)+1)/184)
		f.dropped.Add(f.streams[pid].queue.push(section))
	case f.aits[pid] != nil:
		f.aits[pid].add(section)
	case pid == tsmux.PIDPAT:
		pat, _ := tsmux.ParsePAT(section) // a damaged one lists no program
		if at := slices.IndexFunc(pat.Programs, func(p tsmux.Program) bool { return p.Number != 0 }); at >= 0 && section.Header().Number == 0 {
			f.program, f.pmtPID = pat.Programs[at].Number, pat.Programs[at].PID
		}
	case pid == f.pmtPID && section.Extension() == f.program && section.Current():
		if pmt, err := tsmux.ParsePMT(section); err == nil {
			f.handlePMT(pmt)
		}
	}
}

func (f *feed) handlePMT(pmt tsmux.PMT) {
	aits, streams := map[tsmux.PID]*aitCollector{}, map[tsmux.PID]*feedStream{}
	for _, c := range pmt.Components {
		_, isAIT := c.Descriptors.Find(tsmux.TagApplicationSignalling)
		hasSections := c.Type == tsmux.StreamTypeAIT || c.Type >= 0x0A && c.Type <= tsmux.StreamTypeDSMCC
		switch {
		case isAIT && f.aits[c.PID] != nil:
			aits[c.PID] = f.aits[c.PID]
		case isAIT:
			aits[c.PID] = new(aitCollector)
		case hasSections && f.streams[c.PID] != nil:
			streams[c.PID] = f.streams[c.PID]
		case hasSections:
			streams[c.PID] = &feedStream{queue: new(sectionQueue)}
		}
	}
	f.pmt, f.aits, f.streams = &pmt, aits, streams
}

// measure gives each stream its rate once a second, by the feed's own clock. A rate never falls.
func (f *feed) measure(p *tsmux.Packet) {
	f.meter.Feed(p)
	f.window++
	total := f.bitrate.Load()
	if total == 0 {
		total = f.meter.Bitrate()
	}
	if total == 0 && f.window == maxPacketsToClock {
		f.publish(nil, errors.New("has no PCR from which to tell its rate: state it with bitrate"))
	}
	if total == 0 || f.window*tsmux.PacketBits < total {
		return
	}
	for _, s := range f.streams {
		needed := min(1, s.packets/float64(f.window)) * float64(total)
		if needed > float64(s.rate) || s.rate == 0 {
			s.rate = int64(needed*feedMargin) + minFeedRate
			s.queue.setLimit(int(s.rate / 8))
		}
		s.packets = 0
	}
	f.window, f.meter = 0, tsmux.RateMeter{}
	f.publish(f.describe())
}

// describe returns nothing while an AIT is still missing.
func (f *feed) describe() (*signalled, error) {
	if len(f.streams)+len(f.aits) == 0 {
		return nil, errors.New("has no program with a carousel or an application")
	}
	s := new(signalled)
	for _, c := range f.pmt.Components {
		if stream := f.streams[c.PID]; stream != nil {
			s.components = append(s.components, c)
			s.streams = append(s.streams, tsmux.Stream{PID: c.PID, Source: stream.queue, Rate: stream.rate, Urgent: c.Type == tsmux.StreamTypeEvents})
		} else if ait := f.aits[c.PID]; ait != nil && len(ait.tables) == 0 {
			return nil, nil
		} else if ait != nil {
			s.aits = append(s.aits, ait.tables...)
		}
	}
	return s, nil
}

func (f *feed) publish(s *signalled, problem error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.problem = problem
	old := f.signals
	if s != nil && (old == nil || !slices.Equal(s.streams, old.streams) || !reflect.DeepEqual(s.components, old.components) || !reflect.DeepEqual(s.aits, old.aits)) {
		f.signals = s
	}
}

// latest returns what the feed has last signalled, which is the same value until that changes, and what is wrong with it.
func (f *feed) latest() (*signalled, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if time.Since(*f.heard.Load()) > 2*maxSilence {
		return f.signals, fmt.Errorf("is lost: nothing comes from %s", tsio.Redact(f.from))
	}
	return f.signals, f.problem
}

// aitCollector joins the sections of a PID's AITs.
type aitCollector struct {
	arriving []tsmux.Section
	tables   []tsmux.AIT
}

func (c *aitCollector) add(section tsmux.Section) {
	const maxTypes = 16
	h := section.Header()
	if h.Number == 0 {
		c.arriving = nil
	}
	follows := h.Number == 0 || len(c.arriving) == int(h.Number) && c.arriving[0].Extension() == h.Extension && c.arriving[0].Version() == h.Version
	if h.TableID != tsmux.TableAIT || !section.Current() || !follows {
		return
	}
	c.arriving = append(c.arriving, slices.Clone(section))
	if h.Number != h.Last {
		return
	}
	table, err := tsmux.JoinAIT(c.arriving)
	if err != nil || table.Test {
		return
	}
	table.Version = 0 // the multiplex has its own
	if at := slices.IndexFunc(c.tables, func(t tsmux.AIT) bool { return t.Type == table.Type }); at >= 0 {
		c.tables[at] = table
	} else if len(c.tables) < maxTypes {
		c.tables = append(c.tables, table)
	}
}
