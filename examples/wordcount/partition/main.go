// Command partition is the reduce block's pre-process. It cuts the sorted counts
// on stdin into one file per task in out/, and never cuts within a word.
package main

import (
	"fmt"
	"os"

	"github.com/oddci/oddci/examples/wordcount/internal/tally"
)

const reducers = 8

func main() {
	entries, err := tally.Read(os.Stdin)
	tally.Must(err)
	for task := 0; len(entries) > 0; task++ {
		end := max(len(entries)/(reducers-task), 1)
		for end < len(entries) && entries[end].Word == entries[end-1].Word {
			end++
		}
		file, err := os.Create(fmt.Sprintf("out/%03d", task))
		tally.Must(err)
		tally.Must(tally.Write(file, entries[:end]))
		tally.Must(file.Close())
		entries = entries[end:]
	}
}
