// Package tally is what the programs of the word count share: lines of a count
// and a word, as "uniq -c" prints them.
package tally

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Entry is one line.
type Entry struct {
	Count int
	Word  string
}

// Read returns the entries in r.
func Read(r io.Reader) (entries []Entry, err error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		number, word, _ := strings.Cut(strings.TrimSpace(line), " ")
		count, err := strconv.Atoi(number)
		if err != nil || word == "" {
			return nil, fmt.Errorf("%.60q is not a count and a word", line)
		}
		entries = append(entries, Entry{count, word})
	}
	return entries, nil
}

// Sorted returns counts as entries, by word.
func Sorted(counts map[string]int) (entries []Entry) {
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		entries = append(entries, Entry{counts[word], word})
	}
	return entries
}

// Write writes entries to w.
func Write(w io.Writer, entries []Entry) error {
	out := bufio.NewWriter(w)
	for _, entry := range entries {
		fmt.Fprintf(out, "%7d %s\n", entry.Count, entry.Word)
	}
	return out.Flush()
}

// Must ends the program if there is an error.
func Must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "wordcount:", err)
		os.Exit(1)
	}
}
