package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/internal/msglog"
)

// maxEarlierJobs bounds the earlier results that are searched for one block.
const maxEarlierJobs = 4

// Interval is the records from First up to End.
type Interval struct{ First, End int64 }

// reuse counts the block's own results, and copies in those of the same recipe
// that other jobs, or other inputs of this one, have left. With a copy of its own
// a job needs no other, and any can be deleted.
func (s *Store) reuse(ctx context.Context, b Block, p *Prepared) error {
	cutting := journal.Cutting(b.Spec, p.Input.Digest, b.Adaptive)
	p.Results = journal.Results(b.Recipe, b.Job.String(), cutting)
	sources, err := s.Log.Subjects(ctx, journal.Results(b.Recipe, "*", "*"))
	if err != nil {
		return err
	}
	likeness := func(subject string) (score int) {
		if strings.HasSuffix(subject, cutting) {
			score += 2
		}
		if strings.Contains(subject, b.Job.String()) {
			score++
		}
		return score
	}
	// Job ids start with the time, so among equals the newest comes first.
	slices.SortFunc(sources, func(x, y string) int { return cmp.Or(likeness(y)-likeness(x), cmp.Compare(y, x)) })
	g := gathering{Block: b, Prepared: p, copies: batches{log: s.Log}}
	for _, source := range sources[:min(len(sources), 1+maxEarlierJobs)] {
		if p.Found.Records < p.Input.Len {
			// What another job has lost is only run again.
			if err := g.gather(ctx, s, source); err != nil && (source == p.Results || !errors.Is(err, msglog.ErrDamaged)) {
				return rerunHint(b.Spec.Name, err)
			}
		}
	}
	if b.Recall {
		if err := g.recall(ctx, s); err != nil {
			return err
		}
	}
	p.Gaps = complement(g.done, p.Input)
	return g.copies.flush(ctx)
}

type gathering struct {
	Block
	*Prepared
	done   []Interval // sorted and disjoint
	copies batches
}

// gather takes what fits from one source, whose entries never overlap each other.
func (g *gathering) gather(ctx context.Context, s *Store, source string) error {
	var taken []Interval
	compactAt := 1024
	err := s.eachResult(ctx, source, func(e *journal.Entry) error {
		if source != g.Results {
			if ok, err := g.fits(e); !ok {
				return err
			}
			e.Reused = true
			copy(g.copies.add(g.Results, g.Owner, e), e.Output)
		}
		g.Found = Found{g.Found.Tasks + 1, g.Found.Records + e.Records, g.Found.Bytes + e.OutputBytes}
		if taken = append(taken, Interval{e.First, e.First + e.Records}); len(taken) > compactAt {
			taken = merge(taken)
			compactAt = 1024 + 2*len(taken)
		}
		return g.copies.flushIfFull(ctx)
	})
	g.done = merge(append(g.done, taken...))
	return err
}

// lacks reports whether the entry's records could be a task, and have no result.
func (g *gathering) lacks(e *journal.Entry) bool {
	end := e.First + e.Records
	next := sort.Search(len(g.done), func(i int) bool { return g.done[i].End > e.First })
	return end <= g.Input.TaskEnd(e.First) && (next == len(g.done) || g.done[next].First >= end) && (g.Adaptive || g.Grid.Count(e.First) == e.Records)
}

// fits reports whether the block lacks this very task.
func (g *gathering) fits(e *journal.Entry) (bool, error) {
	if !g.lacks(e) {
		return false, nil
	}
	span, err := g.Input.Span(e.First, e.Records)
	if err != nil || span.Size != e.InputBytes {
		return false, err
	}
	sum, err := g.Input.Sum(span)
	return err == nil && journal.InputSum(sum[:]) == e.Sum, err
}

func merge(intervals []Interval) []Interval {
	slices.SortFunc(intervals, func(a, b Interval) int { return cmp.Compare(a.First, b.First) })
	merged := intervals[:0]
	for _, next := range intervals {
		if last := len(merged) - 1; last >= 0 && next.First <= merged[last].End {
			merged[last].End = max(merged[last].End, next.End)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// complement returns the records that are not done, in runs that a task may span.
func complement(done []Interval, input *records.Input) (gaps []Interval) {
	var from int64
	for _, next := range append(done, Interval{input.Len, input.Len}) {
		for ; from < next.First; from = input.TaskEnd(from) {
			gaps = append(gaps, Interval{from, min(next.First, input.TaskEnd(from))})
		}
		from = next.End
	}
	return gaps
}
