package carousel

import "errors"

// ErrStaleUpdate means that another update went on air after this one was prepared.
var ErrStaleUpdate = errors.New("another update has gone on air since this one was prepared: prepare it again")

// Update is a tree whose modules are built and whose versions are known, but which
// is not on air. One that is never aired leaves its sender as it was.
type Update struct {
	sender     *Sender
	base, next *snapshot
	versions   versions // of next's modules, DSI and DIIs
	shares     map[string]float64
}

// Prepare builds the update that replaces the whole tree. A caller that keeps the
// versions in a store of its own commits [Update.State], and then calls [Update.Air].
func (s *Sender) Prepare(files []File) (*Update, error) {
	s.editing.Lock()
	defer s.editing.Unlock()
	return s.prepare(files, s.versions.draft(versionKey.isTree))
}

// Update prepares a tree and airs it. After an error the previous tree stays on air.
func (s *Sender) Update(files []File) (Report, error) {
	s.editing.Lock()
	defer s.editing.Unlock()
	return s.update(files, s.versions.draft(versionKey.isTree))
}

func (s *Sender) update(files []File, draft versions) (Report, error) {
	u, err := s.prepare(files, draft)
	if err != nil {
		return Report{}, err
	}
	return u.air()
}

func (s *Sender) prepare(files []File, draft versions) (*Update, error) {
	next, err := s.encoder.encodeSnapshot(s.current, files, draft)
	if err != nil {
		return nil, err
	}
	u := &Update{sender: s, base: s.current, next: next, versions: draft, shares: map[string]float64{}}
	for _, file := range files {
		if file.Share > 0 {
			u.shares[file.Path] = file.Share
		}
	}
	return u, nil
}

// State returns what [Sender.State] will be once the update is on air.
func (u *Update) State() []byte { return u.sender.versions.state(u.versions) }

// Air puts the update on air. Only modules that change get a new version, the switch
// happens between two sections, and downloads of unchanged files go on undisturbed.
// It fails only with [ErrStaleUpdate] or the error of [Config.Save].
func (u *Update) Air() (Report, error) {
	u.sender.editing.Lock()
	defer u.sender.editing.Unlock()
	return u.air()
}

func (u *Update) air() (Report, error) {
	s := u.sender
	if s.current != u.base {
		return Report{}, ErrStaleUpdate
	}
	if err := s.versions.commit(u.versions); err != nil {
		return Report{}, err
	}
	s.current, s.shares = u.next, u.shares
	s.loops.update(u.next)
	s.replan()
	s.report = u.next.report(s.config, s.ait)
	return s.report, nil
}
