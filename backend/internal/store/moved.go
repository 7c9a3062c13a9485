package store

import (
	"context"

	"github.com/oddci/oddci/backend/internal/journal"
)

// maxMovable is the most tasks of a block whose results are also found by their input alone.
// That takes about 100 bytes of memory for each.
const maxMovable = 1_000_000

// mayMove reports whether a result may count at another place than it had. A seed that
// the user chose ties each task's random numbers to its place.
func (g *gathering) mayMove() bool {
	return !g.Adaptive && !g.Block.Seeding.Chosen && g.Grid.Tasks() <= maxMovable
}

// gatherMoved takes the results of tasks that have moved, since records before them were
// inserted or deleted.
func (g *gathering) gatherMoved(ctx context.Context, s *Store, sources []string) error {
	if g.taken == nil {
		return nil
	}
	lacking, err := g.lackingByInput(ctx)
	if err != nil {
		return err
	}
	return g.gatherAll(ctx, s, sources, func(e *journal.Entry) (bool, error) {
		places := lacking[e.Sum]
		// Without a seed, a result cannot be told from one that is taken already.
		if e.Seed == 0 || len(places) == 0 || g.Grid.Count(places[0]) != e.Records {
			return false, nil
		}
		e.First, lacking[e.Sum] = places[0], places[1:]
		return true, nil
	})
}

// lackingByInput returns the first records of the tasks without a result.
func (g *gathering) lackingByInput(ctx context.Context) (map[journal.InputSum][]int64, error) {
	lacking := map[journal.InputSum][]int64{}
	for _, gap := range complement(g.done, g.Input) {
		for first := gap.First; first < gap.End && ctx.Err() == nil; {
			span, err := g.Input.Span(first, max(g.Grid.Count(first), 1))
			if err != nil {
				return nil, err
			}
			key, err := g.sum(span)
			if err != nil {
				return nil, err
			}
			lacking[key] = append(lacking[key], first)
			first = span.End()
		}
	}
	return lacking, ctx.Err()
}
