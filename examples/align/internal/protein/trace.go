package protein

import "slices"

// Alignment is a stretch of the query set against a stretch of a subject.
type Alignment struct {
	Score                    int
	Query, Subject           []byte // of equal length, with '-' in gaps
	QueryStart, SubjectStart int    // the residues before the stretch
}

// Similar reports whether the residues in a column score above zero.
func (a Alignment) Similar(column int) bool {
	q, s := a.Query[column], a.Subject[column]
	return q != '-' && s != '-' && similarity(q, s) > 0
}

// Align returns a best local alignment. It keeps the whole table, four bytes for
// each pair of residues.
func Align(query, subject []byte) Alignment {
	scorer := NewScorer(query)
	table := [][]int32{make([]int32, len(query)+1)}
	var a Alignment
	var i, j int // where it ends, in the subject and the query
	for row, residue := range subject {
		advance(scorer.cells, scorer.similarities(residue))
		scores := make([]int32, len(query)+1)
		for column, c := range scorer.cells {
			scores[column+1] = int32(c.best)
			if c.best > a.Score {
				a.Score, i, j = c.best, row+1, column+1
			}
		}
		table = append(table, scores)
	}

	for table[i][j] > 0 {
		up, left := stepBack(table, i, j, similarity(query[j-1], subject[i-1]))
		for n := range max(up, left) {
			a.Subject = append(a.Subject, residueOrGap(subject[:i], n, up))
			a.Query = append(a.Query, residueOrGap(query[:j], n, left))
		}
		i, j = i-up, j-left
	}
	slices.Reverse(a.Query)
	slices.Reverse(a.Subject)
	a.QueryStart, a.SubjectStart = j, i
	return a
}

// stepBack finds the pair or the gap that gave a cell its score.
func stepBack(table [][]int32, i, j, pairScore int) (up, left int) {
	score := int(table[i][j])
	if int(table[i-1][j-1])+pairScore == score {
		return 1, 1
	}
	for length := 1; ; length++ {
		before := int32(score + gapFirst + gapNext*(length-1))
		if length <= i && table[i-length][j] == before {
			return length, 0
		}
		if length <= j && table[i][j-length] == before {
			return 0, length
		}
	}
}

// residueOrGap returns the nth from the end of the residues that a step takes.
func residueOrGap(residues []byte, n, taken int) byte {
	if taken == 0 {
		return '-'
	}
	return residues[len(residues)-1-n]
}
