// Command align scores each FASTA record on stdin against query.fa by
// Smith-Waterman, and prints "id<TAB>score". With the argument --sequences it
// adds the record's residues, which the second stage needs.
package main

import (
	"errors"
	"io"
	"os"
	"strconv"

	"github.com/oddci/oddci/examples/align/internal/protein"
	"github.com/oddci/oddci/internal/textfile"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		os.Stderr.WriteString("align: " + err.Error() + "\n")
		os.Exit(1)
	}
}

func run(args []string) error {
	withSequences := len(args) == 1 && args[0] == "--sequences"
	if len(args) > 0 && !withSequences {
		return errors.New("the only argument is --sequences; the library comes on stdin")
	}
	query, err := protein.ReadQuery()
	if err != nil {
		return err
	}
	text, err := io.ReadAll(textfile.NewReader(os.Stdin))
	if err != nil {
		return err
	}
	library, err := protein.ParseFASTA(text)
	if err != nil {
		return err
	}

	scorer := protein.NewScorer(query.Residues)
	var out []byte
	for _, subject := range library {
		out = append(out, subject.ID+"\t"+strconv.Itoa(scorer.Score(subject.Residues))...)
		if withSequences {
			out = append(append(out, '\t'), subject.Residues...)
		}
		out = append(out, '\n')
	}
	_, err = os.Stdout.Write(out)
	return err
}
