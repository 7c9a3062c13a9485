package carousel

import (
	"fmt"
	"maps"
	"sync"
)

// ledger holds the versions that have been saved. It has a lock of its own, so
// that a stream event never waits for an update to be compressed.
type ledger struct {
	mutex    sync.Mutex
	versions versions
	save     func(state []byte) error // may be nil
}

// draft copies the slots that a change will stamp. The others may move on meanwhile.
func (l *ledger) draft(stamps func(slot) bool) versions {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	draft := maps.Clone(l.versions)
	maps.DeleteFunc(draft, func(s slot, _ version) bool { return !stamps(s) })
	return draft
}

// state encodes the versions as they would be after committing a draft.
func (l *ledger) state(draft versions) []byte {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	next := maps.Clone(l.versions)
	maps.Copy(next, draft)
	return next.encode()
}

func (l *ledger) commit(draft versions) error {
	return l.change(func(v versions) { maps.Copy(v, draft) })
}

// countFiring takes the next version of an event.
func (l *ledger) countFiring(id uint16) error {
	s := slotEvent + slot(id)
	return l.change(func(v versions) { v.stamp(s, v[s].digest+1) })
}

func (l *ledger) change(edit func(versions)) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	next := maps.Clone(l.versions)
	if edit(next); l.save != nil && !maps.Equal(next, l.versions) {
		if err := l.save(next.encode()); err != nil {
			return fmt.Errorf("saving the carousel's versions: %w", err)
		}
	}
	l.versions = next
	return nil
}
