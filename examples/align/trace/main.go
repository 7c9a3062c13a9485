// Command trace is the second stage of a search. It reads what "align
// --sequences" prints, and shows how the best hit aligns with query.fa.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/oddci/oddci/examples/align/internal/protein"
)

const columnsPerLine = 60

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "trace:", err)
		os.Exit(1)
	}
}

func run() error {
	query, err := protein.ReadQuery()
	if err != nil {
		return err
	}
	hits, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	subject, err := best(string(hits))
	if err != nil {
		return err
	}
	_, err = os.Stdout.WriteString(format(query.ID, subject.ID, protein.Align(query.Residues, subject.Residues)))
	return err
}

// best returns the first hit with the highest score.
func best(hits string) (protein.Record, error) {
	top, fasta := -1, ""
	for line := range strings.Lines(hits) {
		id, rest, _ := strings.Cut(line, "\t")
		number, residues, whole := strings.Cut(rest, "\t")
		score, err := strconv.Atoi(number)
		if err != nil || !whole {
			return protein.Record{}, fmt.Errorf("%.60q is not an id, a score and a sequence; run align with --sequences", line)
		}
		if score > top {
			top, fasta = score, ">"+id+"\n"+residues
		}
	}
	records, err := protein.ParseFASTA([]byte(fasta))
	if err != nil {
		return protein.Record{}, err
	} else if len(records) == 0 {
		return protein.Record{}, errors.New("there are no hits, as the library is empty")
	}
	return records[0], nil
}

func format(queryID, subjectID string, a protein.Alignment) string {
	marks := bytes.Repeat([]byte{' '}, len(a.Query))
	for column := range marks {
		if a.Query[column] == a.Subject[column] {
			marks[column] = '|'
		} else if a.Similar(column) {
			marks[column] = ':'
		}
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s against %s: score %d, %d of %d identical\n", queryID, subjectID, a.Score, bytes.Count(marks, []byte{'|'}), len(marks))
	row := func(label string, position *int, residues []byte) {
		first := *position + 1
		*position += len(residues) - bytes.Count(residues, []byte{'-'})
		fmt.Fprintf(&out, "%-7s %5d %s %d\n", label, first, residues, *position)
	}
	for from := 0; from < len(marks); from += columnsPerLine {
		to := min(from+columnsPerLine, len(marks))
		out.WriteString("\n")
		row("query", &a.QueryStart, a.Query[from:to])
		fmt.Fprintf(&out, "%13s %s\n", "", marks[from:to])
		row("subject", &a.SubjectStart, a.Subject[from:to])
	}
	return out.String()
}
