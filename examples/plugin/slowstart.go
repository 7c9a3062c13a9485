// Package slowstart is an example of a backend plugin. A box starts with tasks of
// one record. Their size doubles with each good result, up to a limit, and a
// failure or a lost lease sets it back to one.
package slowstart

import "github.com/oddci/oddci/backend"

func init() { backend.Register("slowstart", New) }

type sizer struct {
	limit int
	sizes map[backend.Member]int64
}

// New makes the plugin for one job. Its setting "limit" is the largest task, in records.
func New(_ backend.Job, settings backend.Settings) (backend.Plugin, error) {
	s := &sizer{limit: 1024, sizes: map[backend.Member]int64{}}
	err := settings.Read(backend.Count("limit", &s.limit))
	return backend.Plugin{Sizer: s, Observer: s}, err
}

func (*sizer) Adapts(backend.Block) bool { return true }

func (s *sizer) Records(_ backend.Block, m backend.Member) int64 { return max(s.sizes[m], 1) }

func (s *sizer) Observe(e backend.Event) {
	switch {
	case e.Kind == backend.Returned && !e.Attempt.Outcome.Failed():
		s.sizes[e.Member] = min(2*e.Task.Records(), int64(s.limit))
	case e.Kind == backend.Returned, e.Kind == backend.Lost, e.Kind == backend.MemberLeft:
		delete(s.sizes, e.Member)
	}
}
