// Command reduce adds up the counts of each word on stdin.
package main

import (
	"os"

	"github.com/oddci/oddci/examples/wordcount/internal/tally"
)

func main() {
	entries, err := tally.Read(os.Stdin)
	tally.Must(err)
	totals := map[string]int{}
	for _, entry := range entries {
		totals[entry.Word] += entry.Count
	}
	tally.Must(tally.Write(os.Stdout, tally.Sorted(totals)))
}
