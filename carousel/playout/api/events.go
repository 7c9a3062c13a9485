package api

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/oddci/oddci/carousel"
)

const (
	// A time that has passed by more than this is a mistake, such as a wrong time zone.
	maxLateness = time.Second
	maxAdvance  = 366 * 24 * time.Hour
)

type eventRequest struct {
	Carousel string
	// Name is an event's name or number.
	Name      string
	Text, Hex *string
	// At is now, or a time as in RFC 3339.
	At string
}

func (q eventRequest) data() (data []byte, err error) {
	switch {
	case q.Text != nil && q.Hex != nil:
		return nil, refuse(http.StatusUnprocessableEntity, "give text or hex, not both")
	case q.Text != nil:
		data = []byte(*q.Text)
	case q.Hex != nil:
		if data, err = hex.DecodeString(*q.Hex); err != nil {
			return nil, fmt.Errorf("hex: want pairs of hex digits: %w", err)
		}
	}
	if len(data) > carousel.MaxEventData {
		return nil, fmt.Errorf("the data has %d bytes and an event takes %d: shorten it", len(data), carousel.MaxEventData)
	}
	return data, nil
}

func (q eventRequest) time() (at time.Time, now bool, err error) {
	if q.At == "" || q.At == "now" {
		return time.Now(), true, nil
	}
	at, err = time.Parse(time.RFC3339, q.At)
	switch {
	case err != nil:
		err = fmt.Errorf("at: want now, or a time with its zone such as 2030-01-31T20:15:00.5+01:00, not %.40q", q.At)
	case time.Since(at) > maxLateness:
		err = fmt.Errorf("at: that time has passed, since it is %s here", time.Now().UTC().Format(time.RFC3339))
	case time.Until(at) > maxAdvance:
		err = fmt.Errorf("at: %s is more than a year away", q.At)
	}
	return at, false, err
}

// fireEvent answers an event for now once it is on air, and a later one at once unless ?wait=true.
func (h *handler) fireEvent(w http.ResponseWriter, r *http.Request) error {
	q, err := readJSON[eventRequest](w, r, `{"name": "goal", "text": "1-0"}`)
	if err != nil {
		return err
	}
	event, err := h.keeper.FindEvent(q.Carousel, q.Name)
	if err != nil {
		return err
	}
	if event.Data, err = q.data(); err != nil {
		return err
	}
	at, now, err := q.time()
	if err != nil {
		return err
	}
	e, err := h.events.add(event, q.Name, at)
	if err != nil {
		return err
	}
	w.Header().Set("Location", fmt.Sprint("/api/v1/events/", e.Number))
	if now || waits(r) {
		e.wait(r.Context())
	}
	record := h.events.record(e)
	return writeJSON(w, map[string]int{
		stateAired: http.StatusOK, stateScheduled: http.StatusAccepted, stateMissed: http.StatusServiceUnavailable, stateCancelled: http.StatusGone,
	}[record.State], record)
}

func waits(r *http.Request) bool {
	wait, _ := strconv.ParseBool(r.URL.Query().Get("wait")) // anything else is no
	return wait
}

func (h *handler) listEvents(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, map[string][]eventRecord{"events": h.events.records()})
}

func (h *handler) findEvent(r *http.Request) (*scheduledEvent, error) {
	number, _ := strconv.ParseInt(r.PathValue("number"), 10, 64) // no event has the number 0
	if e := h.events.find(number); e != nil {
		return e, nil
	}
	return nil, refuse(http.StatusNotFound, "there is no such event: only the last %d are remembered, and none from before a restart", maxFinished)
}

func (h *handler) showEvent(w http.ResponseWriter, r *http.Request) error {
	e, err := h.findEvent(r)
	if err != nil {
		return err
	}
	if waits(r) {
		e.wait(r.Context())
	}
	return writeJSON(w, http.StatusOK, h.events.record(e))
}

func (h *handler) cancelEvent(w http.ResponseWriter, r *http.Request) error {
	e, err := h.findEvent(r)
	if err != nil {
		return err
	}
	e.cancel()
	e.wait(r.Context())
	record := h.events.record(e)
	if record.State == stateAired {
		return refuse(http.StatusConflict, "the event has aired")
	}
	return writeJSON(w, http.StatusOK, record)
}
