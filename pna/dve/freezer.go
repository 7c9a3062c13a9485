package dve

import "sync"

// Freeze stops all tasks where they are, and those that start before [Pool.Thaw]. They keep
// their memory, and frozen time is no part of a task's time. A compilation goes on.
// On Windows only the clocks stop.
func (p *Pool) Freeze() { p.freezer.set(true) }

// Thaw lets frozen tasks go on.
func (p *Pool) Thaw() { p.freezer.set(false) }

// freezer tells its followers whether tasks are frozen. The zero value is thawed.
type freezer struct {
	mu        sync.Mutex
	frozen    bool
	followers map[*func(frozen bool)]bool
}

func (f *freezer) set(frozen bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.frozen == frozen {
		return
	}
	f.frozen = frozen
	for follower := range f.followers {
		(*follower)(frozen)
	}
}

// follow calls the follower at each change, and at once if tasks are frozen.
func (f *freezer) follow(follower func(frozen bool)) (unfollow func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.followers == nil {
		f.followers = map[*func(bool)]bool{}
	}
	f.followers[&follower] = true
	if f.frozen {
		follower(true)
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.followers, &follower)
	}
}
