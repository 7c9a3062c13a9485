package carousel

import (
	"fmt"
	"maps"
	"sync"
)

// versionTable holds the committed versions. It has a lock of its own, so that a stream
// event never waits while an update is compressed.
type versionTable struct {
	mutex     sync.Mutex
	committed versions
	save      func(state []byte) error // may be nil
}

// draft copies the versions that a change may assign. The others can change meanwhile.
func (t *versionTable) draft(assigns func(versionKey) bool) versions {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	draft := maps.Clone(t.committed)
	maps.DeleteFunc(draft, func(key versionKey, _ version) bool { return !assigns(key) })
	return draft
}

// state encodes the versions as they would be after committing a draft.
func (t *versionTable) state(draft versions) []byte {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	next := maps.Clone(t.committed)
	maps.Copy(next, draft)
	return next.encode()
}

func (t *versionTable) commit(draft versions) error {
	return t.change(func(v versions) { maps.Copy(v, draft) })
}

// nextEventVersion takes the next version of an event.
func (t *versionTable) nextEventVersion(id uint16) error {
	key := keyEvent + versionKey(id)
	return t.change(func(v versions) { v.assign(key, v[key].digest+1) })
}

func (t *versionTable) change(edit func(versions)) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	next := maps.Clone(t.committed)
	edit(next)
	if t.save != nil && !maps.Equal(next, t.committed) {
		if err := t.save(next.encode()); err != nil {
			return fmt.Errorf("saving the carousel's versions: %w", err)
		}
	}
	t.committed = next
	return nil
}
