// Command shuffle is the map block's post-process. It merges the tasks' results,
// which are the files in in/, so that all counts of a word stand together.
package main

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/oddci/oddci/examples/wordcount/internal/tally"
)

func main() {
	results, err := os.ReadDir("in")
	tally.Must(err)
	var all []tally.Entry
	for _, result := range results {
		text, err := os.ReadFile("in/" + result.Name())
		tally.Must(err)
		entries, err := tally.Read(bytes.NewReader(text))
		tally.Must(err)
		all = append(all, entries...)
	}
	slices.SortStableFunc(all, func(a, b tally.Entry) int { return strings.Compare(a.Word, b.Word) })
	tally.Must(tally.Write(os.Stdout, all))
}
