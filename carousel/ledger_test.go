package carousel

import (
	"errors"
	"testing"
)

func TestAnEventOvertakesAnUpdate(t *testing.T) {
	s, err := NewSender(Config{Events: true}, nil)
	if err != nil {
		t.Fatal(err)
	}
	before := s.Fire(0, 1, nil)
	s.editing.Lock()
	defer s.editing.Unlock()
	draft := s.ledger.draft()
	during := s.Fire(0, 1, nil)
	_, err = s.update([]File{{Path: "new"}}, draft)
	if err := errors.Join(before, during, err); err != nil || s.ledger.versions[slotEvent+1].revision != 1 {
		t.Errorf("the event is at %+v: %v", s.ledger.versions[slotEvent+1], err)
	}
}
