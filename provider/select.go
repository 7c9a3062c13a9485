package provider

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/deepg"
	"github.com/oddci/oddci/box"
)

// MaxSelected is the most boxes that one [Query] may ask for.
const MaxSelected = 100_000

// Query asks for the weakest boxes of the audience that meet a requirement.
type Query struct {
	Require box.Requirements `json:"require,omitempty"`
	Count   int              `json:"count,omitempty"`   // the default is 1
	Units   box.Scale        `json:"units,omitempty"`   // on top of those of [deepg.WakeupScale]
	Primary string           `json:"primary,omitempty"` // the default is cpu
	Idle    bool             `json:"idle,omitempty"`    // only boxes that a wakeup could reach
}

// Selection answers a [Query].
type Selection struct {
	deepg.Result[box.ID]
	Among int       `json:"among"` // boxes that were searched
	Units box.Scale `json:"units"`
}

// Select implements [API].
func (p *Provider) Select(ctx context.Context, query Query) (Selection, error) {
	if query.Count < 0 || query.Count > MaxSelected {
		return Selection{}, fmt.Errorf("%w: a station selects 1 to %d boxes at a time", backend.ErrInvalid, MaxSelected)
	}
	query.Count, query.Units = max(query.Count, 1), deepg.WakeupScale(query.Units)
	answers, err := p.ask(ctx, func(box.Shards) *question { return &question{Select: &query} })
	switch {
	case err != nil:
		return Selection{}, err
	case len(answers) == 1:
		return answers[0].Selection, nil
	}
	p.audience.describeSelected(&answers[0])
	return weakestOf(answers, query)
}

// weakestOf finds the weakest boxes among those that each cell has found.
func weakestOf(answers []answer, query Query) (Selection, error) {
	index, err := deepg.NewIndex[box.ID](query.Units, query.Primary)
	if err != nil {
		return Selection{}, err
	}
	var all Selection
	for _, answer := range answers {
		cell := &answer.Selection
		all.Among, all.Examined, all.Discarded = all.Among+cell.Among, all.Examined+cell.Examined, all.Discarded+cell.Discarded
		for _, b := range answer.Page.Boxes {
			if b.Present() {
				index.Set(b.ID, b.Attributes)
			}
		}
	}
	weakest := index.Find(query.Require, query.Count)
	weakest.Examined, weakest.Discarded = all.Examined, all.Discarded
	return Selection{weakest, all.Among, query.Units}, nil
}

// finder keeps a DEEPG index up to date with the census. It starts at the first
// query, so that a station that is never asked pays nothing, and starts again
// when a query orders boxes differently.
type finder struct {
	asking sync.Mutex // guards built and stop; never taken by the census
	built  Query
	stop   func()

	mu    sync.Mutex
	index *deepg.Index[box.ID]
}

func (f *finder) find(c Census, query Query) (Selection, error) {
	f.asking.Lock()
	defer f.asking.Unlock()
	if f.stop == nil || !maps.Equal(query.Units, f.built.Units) || query.Primary != f.built.Primary || query.Idle != f.built.Idle {
		if err := f.follow(c, query); err != nil {
			return Selection{}, fmt.Errorf("%w: %w", backend.ErrInvalid, err)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return Selection{f.index.Find(query.Require, query.Count), f.index.Len(), maps.Clone(query.Units)}, nil
}

func (f *finder) follow(c Census, query Query) error {
	index, err := deepg.NewIndex[box.ID](query.Units, query.Primary)
	if err != nil {
		return err
	}
	if f.stop != nil {
		f.stop()
	}
	f.built, f.index = query, index
	f.stop = c.Observe(func(change box.Change) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if now := change.After; now.Present() && (!query.Idle || now.State == box.Idle) {
			index.Set(now.ID, now.Attributes)
		} else {
			index.Remove(now.ID)
		}
	})
	return nil
}

func (f *finder) close() {
	f.asking.Lock()
	defer f.asking.Unlock()
	if f.stop != nil {
		f.stop()
		f.stop = nil
	}
}
