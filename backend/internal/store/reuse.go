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
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/msglog"
)

// maxEarlierJobs bounds the earlier results that are searched for one block.
const maxEarlierJobs = 4

// Interval is the records from First up to End.
type Interval struct{ First, End int64 }

// reuse counts the block's own results, and copies in those of the same recipe that other
// inputs of this job have left or, if it asks for that, other jobs. With a copy of its own
// a job needs no other, and any can be deleted.
func (s *Store) reuse(ctx context.Context, b Block, p *Prepared) error {
	cutting := journal.Cutting(b.Spec, p.recordsKey(), b.Adaptive, b.Seeding)
	p.Results = journal.Results(b.Recipe, b.Job.String(), cutting)
	sources, err := s.findSources(ctx, b, cutting)
	if err != nil {
		return err
	}
	g := gathering{Block: b, Prepared: p, copies: batches{log: s.Log}}
	others := slices.DeleteFunc(slices.Clone(sources), func(source string) bool { return source == p.Results })
	if len(others) > 0 && g.mayMove() {
		g.taken = map[box.Seed]bool{}
	}
	if err := g.gatherAll(ctx, s, sources, g.fits); err != nil {
		return err
	}
	if err := g.gatherMoved(ctx, s, others); err != nil {
		return err
	}
	if g.foreignSeeds {
		p.Seeding = b.Seeding.Apart(p.Input.Digest)
	}
	if b.Recall {
		if err := g.recall(ctx, s); err != nil {
			return err
		}
	}
	p.Gaps = complement(g.done, p.Input)
	return g.copies.flush(ctx)
}

// findSources returns the subjects to search, the likeliest first.
func (s *Store) findSources(ctx context.Context, b Block, cutting string) ([]string, error) {
	jobs := b.Job.String()
	if b.Reuse {
		jobs = "*"
	}
	sources, err := s.Log.Subjects(ctx, journal.Results(b.Recipe, jobs, "*"))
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
	return sources[:min(len(sources), 1+maxEarlierJobs)], err
}

type gathering struct {
	Block
	*Prepared
	done   []Interval // sorted and disjoint
	copies batches

	// taken has the seeds of the results so far, so that equal inputs never get the
	// same sample twice. It is nil where no result can move.
	taken map[box.Seed]bool
	// foreignSeeds says that some result ran with another seed than its place has now.
	// The tasks that are left then need seeds apart, or one could repeat it.
	foreignSeeds bool
}

// placer reports whether the block can use another subject's result, and may move it.
type placer func(*journal.Entry) (bool, error)

func (g *gathering) gatherAll(ctx context.Context, s *Store, sources []string, place placer) error {
	for _, source := range sources {
		if g.Found.Records == g.Input.Len {
			break
		}
		// What another job has lost is only run again.
		err := g.gather(ctx, s, source, place)
		if err != nil && (source == g.Results || !errors.Is(err, msglog.ErrDamaged)) {
			return rerunHint(g.Spec.Name, err)
		}
	}
	return nil
}

// gather takes what fits from one source, whose entries never overlap each other.
func (g *gathering) gather(ctx context.Context, s *Store, source string, place placer) error {
	var taken []Interval
	compactAt := 1024
	err := s.eachResult(ctx, source, func(e *journal.Entry) error {
		if source != g.Results {
			if g.taken[e.Seed] {
				return nil
			}
			if ok, err := place(e); !ok {
				return err
			}
			if err := g.copyIn(e); err != nil {
				return err
			}
		}
		g.count(e)
		taken = append(taken, Interval{e.First, e.First + e.Records})
		if len(taken) > compactAt {
			taken = merge(taken)
			compactAt = 1024 + 2*len(taken)
		}
		return g.copies.flushIfFull(ctx)
	})
	g.done = merge(append(g.done, taken...))
	return err
}

func (g *gathering) copyIn(e *journal.Entry) error {
	e.Reused, e.Task = true, g.TaskNumber(e.First)
	span, err := g.Input.Span(e.First, e.Records)
	if err == nil {
		err = g.label(e, span)
	}
	copy(g.copies.add(g.Results, g.Owner, e), e.Output)
	return err
}

func (g *gathering) count(e *journal.Entry) {
	f := g.Found
	g.Found = Found{f.Tasks + 1, f.Records + e.Records, f.Bytes + e.OutputBytes, f.Stderr + int64(len(e.Stderr)), f.WithFiles + min(e.FileBytes, 1)}
	if e.Seed == 0 {
		return
	}
	if g.taken != nil {
		g.taken[e.Seed] = true
	}
	g.foreignSeeds = g.foreignSeeds || e.Seed != g.Block.Seeding.Task(e.First)
}

// lacks reports whether the entry's records could be a task, and have no result.
func (g *gathering) lacks(e *journal.Entry) bool {
	end := e.First + e.Records
	next := sort.Search(len(g.done), func(i int) bool { return g.done[i].End > e.First })
	return end <= g.Input.TaskEnd(e.First) && (next == len(g.done) || g.done[next].First >= end) && (g.Adaptive || g.Grid.Count(e.First) == e.Records)
}

// fits reports whether the block lacks this very task.
func (g *gathering) fits(e *journal.Entry) (bool, error) {
	if seeding := g.Block.Seeding; !g.lacks(e) || seeding.Chosen && e.Seed != seeding.Task(e.First) {
		return false, nil
	}
	span, err := g.Input.Span(e.First, e.Records)
	if err != nil || span.Size != e.InputBytes {
		return false, err
	}
	sum, err := g.sum(span)
	return err == nil && sum == e.Sum, err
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
