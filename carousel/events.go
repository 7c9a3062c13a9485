package carousel

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

const (
	// The mean rate. Events that fall together leave in a burst.
	eventRate    = 25 * tsmux.PacketBits
	eventCopies  = 4
	eventSpacing = 100 * time.Millisecond
	// Stream monitors raise an alarm when a PID in the PMT carries nothing.
	eventKeepAlive   = time.Second
	maxPendingEvents = 1 << 16
)

// MaxEventData is the most data that a stream event carries.
const MaxEventData = dsmcc.MaxEventData

// Fire sends a do-it-now event at the given stream time, or at once if that has
// passed, as 0 always has. It is repeated three times, 100 ms apart, unless
// its id fires again sooner.
func (s *Sender) Fire(at time.Duration, id uint16, data []byte) error {
	_, err := s.Queue(at, id, data)
	return err
}

// Firing is an event that waits to be sent.
type Firing struct {
	sender *Sender
	aired  chan struct{}
}

// Aired is closed when the event's first copy goes into the stream.
func (f *Firing) Aired() <-chan struct{} { return f.aired }

// Cancel withdraws the event. It returns false if the event has aired.
func (f *Firing) Cancel() bool {
	f.sender.airing.Lock()
	defer f.sender.airing.Unlock()
	q := &f.sender.events
	before := len(q.waiting)
	q.waiting = slices.DeleteFunc(q.waiting, func(waiting firing) bool { return waiting.aired == f.aired })
	return len(q.waiting) < before
}

// Queue is [Sender.Fire] for a caller who wants to know when the event airs, or to withdraw it.
func (s *Sender) Queue(at time.Duration, id uint16, data []byte) (*Firing, error) {
	if err := s.checkEvent(id, data); err != nil {
		return nil, err
	}
	if err := s.versions.nextEventVersion(id); err != nil {
		return nil, err
	}
	f := &Firing{s, make(chan struct{})}
	s.airing.Lock()
	defer s.airing.Unlock()
	s.events.add(firing{at: max(at, s.events.now), aired: f.aired, Event: dsmcc.Event{ID: id, Data: bytes.Clone(data)}})
	return f, nil
}

func (s *Sender) checkEvent(id uint16, data []byte) error {
	switch {
	case !s.config.Events:
		return errors.New("the carousel has no event stream: turn events on")
	case id == 0 || id > dsmcc.MaxEventID:
		return fmt.Errorf("event id %d is out of range: give 1 to %d", id, dsmcc.MaxEventID)
	case len(data) > MaxEventData:
		return fmt.Errorf("an event has %d bytes of data, and the limit is %d: shorten it", len(data), MaxEventData)
	case s.PendingEvents() >= maxPendingEvents:
		return fmt.Errorf("%d events are waiting already: send fewer, or later", maxPendingEvents)
	}
	return nil
}

// PendingEvents counts the events that still have a copy to be sent.
func (s *Sender) PendingEvents() int {
	s.airing.Lock()
	defer s.airing.Unlock()
	return len(s.events.waiting) + len(s.events.repeats) + s.events.sending
}

type firing struct {
	dsmcc.Event
	at    time.Duration
	sent  int
	aired chan struct{}
}

// eventQueue orders the event PID: new events first, then repeats, then keep-alive sections.
type eventQueue struct {
	waiting  []firing // by time
	repeats  []firing // by time
	sending  int      // 1 while an event's section is being put into packets
	versions map[uint16]uint8
	now      time.Duration
	idleAt   time.Duration
	buffer   []byte
}

func (q *eventQueue) resume(saved versions) {
	q.versions = map[uint16]uint8{}
	for s, last := range saved {
		if s.isEvent() {
			q.versions[uint16(s)] = uint8(last.revision + 1)
		}
	}
}

func (q *eventQueue) add(f firing) {
	after := sort.Search(len(q.waiting), func(i int) bool { return q.waiting[i].at > f.at })
	q.waiting = slices.Insert(q.waiting, after, f)
}

func (q *eventQueue) next(now time.Duration) tsmux.Section {
	q.now, q.sending = now, 0
	var f firing
	switch {
	case len(q.waiting) > 0 && q.waiting[0].at <= now:
		f, q.waiting = q.waiting[0], q.waiting[1:]
		f.Version = q.versions[f.ID]
		q.versions[f.ID]++
		close(f.aired)
		// A late copy of the previous version would fire again.
		q.repeats = slices.DeleteFunc(q.repeats, func(old firing) bool { return old.ID == f.ID })
	case len(q.repeats) > 0 && q.repeats[0].at <= now:
		f, q.repeats = q.repeats[0], q.repeats[1:]
	case now >= q.idleAt:
		const noEvents = 0xBFFF // "other descriptors", of which there are none
		q.idleAt = now + eventKeepAlive
		q.buffer = tsmux.AppendSection(q.buffer[:0], tsmux.SectionHeader{TableID: dsmcc.TableEvent, Extension: noEvents})
		return q.buffer
	default:
		return nil
	}
	f.sent++
	if f.sent < eventCopies {
		f.at = now + eventSpacing
		q.repeats = append(q.repeats, f)
	}
	q.idleAt, q.sending, q.buffer = now+eventKeepAlive, 1, f.Append(q.buffer[:0])
	return q.buffer
}
