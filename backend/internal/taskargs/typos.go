package taskargs

import (
	"regexp"
	"slices"
	"strings"
)

var (
	wordPattern = regexp.MustCompile(`^ *[\pL_][\pL\pN_. -]{0,63}$`)
	// Whole programs in awk or the shell, which a column such as "point" or "text" comes close to.
	statements = []string{"print", "printf", "next", "exit", "getline", "break", "continue"}
	separators = strings.NewReplacer(" ", "", "_", "", "-", "")
)

// closest returns the name that a word is a misspelling of, or "".
func closest(word string, names []string) (meant string) {
	if !wordPattern.MatchString(word) || slices.Contains(statements, strings.TrimSpace(word)) {
		return ""
	}
	fold := func(text string) []rune { return []rune(separators.Replace(strings.ToLower(text))) }
	typed, least := fold(word), 3
	for _, name := range names {
		if len(name) > 4*len(word)+8 {
			continue
		}
		known := fold(name)
		allowed := (max(len(typed), len(known)) + 3) / 5 // none for one letter, one for up to six
		if d := distance(typed, known); d <= allowed && d < least {
			meant, least = name, d
		}
	}
	return meant
}

// distance is the optimal string alignment distance: insertions, deletions, substitutions
// and swaps of neighbours.
func distance(a, b []rune) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			if a[i-1] == b[j-1] {
				d[i][j] = d[i-1][j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], 1+d[i-2][j-2])
			}
		}
	}
	return d[len(a)][len(b)]
}
