// Command map counts the words on stdin. A word is a run of letters, in lower case.
package main

import (
	"errors"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/oddci/oddci/examples/wordcount/internal/tally"
)

func main() {
	text, err := io.ReadAll(os.Stdin)
	tally.Must(err)
	if !utf8.Valid(text) {
		tally.Must(errors.New("the text is not UTF-8; save it as that"))
	}
	counts := map[string]int{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(string(text)), separatesWords) {
		counts[word]++
	}
	tally.Must(tally.Write(os.Stdout, tally.Sorted(counts)))
}

func separatesWords(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) }
