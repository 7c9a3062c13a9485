package protein

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// rescore adds up an alignment column by column.
func rescore(a Alignment) (score int) {
	for i := range a.Query {
		switch {
		case a.Query[i] != '-' && a.Subject[i] != '-':
			score += similarity(a.Query[i], a.Subject[i])
		case a.Query[i] == '-' && a.Query[i-1] == '-', a.Subject[i] == '-' && a.Subject[i-1] == '-':
			score -= gapNext
		default:
			score -= gapFirst
		}
	}
	return score
}

func TestAnAlignmentEarnsItsScore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sequence := func() []byte {
		residues := make([]byte, random.IntN(60))
		for i := range residues {
			residues[i] = "WCHAU"[random.IntN(5)] // few letters and high scores make gaps worth it
		}
		return residues
	}
	withoutGaps := func(row []byte) []byte { return bytes.ReplaceAll(row, []byte{'-'}, nil) }
	for range 1000 {
		query, subject := sequence(), sequence()
		a := Align(query, subject)
		if a.Score != NewScorer(query).Score(subject) || a.Score != rescore(a) ||
			!bytes.HasPrefix(query[a.QueryStart:], withoutGaps(a.Query)) ||
			!bytes.HasPrefix(subject[a.SubjectStart:], withoutGaps(a.Subject)) {
			t.Fatalf("%s and %s give score %d for\n%s\n%s", query, subject, a.Score, a.Query, a.Subject)
		}
	}
}
