package protein

// A gap of k residues costs 10 + 2k.
const (
	gapFirst = 12
	gapNext  = 2
)

// Scorer gives Smith-Waterman scores against one query, in memory that follows
// the query's length alone.
type Scorer struct {
	query   []byte
	profile ['Z' + 1][]int // for a residue, its similarity to each of the query's
	cells   []cell
}

// cell holds the best scores of alignments that end at a pair of residues.
type cell struct {
	best int
	gap  int // of those that go on with a gap in the query
}

// NewScorer returns a scorer for query.
func NewScorer(query []byte) *Scorer { return &Scorer{query: query, cells: make([]cell, len(query))} }

// Score returns the score of the best local alignment with subject.
func (s *Scorer) Score(subject []byte) (score int) {
	clear(s.cells)
	for _, residue := range subject {
		score = max(score, advance(s.cells, s.similarities(residue)))
	}
	return score
}

func (s *Scorer) similarities(residue byte) []int {
	if s.profile[residue] == nil {
		for _, own := range s.query {
			s.profile[residue] = append(s.profile[residue], similarity(own, residue))
		}
	}
	return s.profile[residue]
}

// advance moves cells on by one residue of the subject (Gotoh's recurrence), and
// returns the best of them.
func advance(cells []cell, similarities []int) (top int) {
	similarities = similarities[:len(cells)]
	diagonal, gap := 0, 0
	for i := range cells {
		c := &cells[i]
		best := max(diagonal+similarities[i], c.gap, gap, 0)
		diagonal, c.best = c.best, best
		c.gap = max(c.gap-gapNext, best-gapFirst)
		gap = max(gap-gapNext, best-gapFirst)
		top = max(top, best)
	}
	return top
}
