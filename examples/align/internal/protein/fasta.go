// Package protein reads protein sequences and aligns them.
package protein

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/oddci/oddci/internal/textfile"
)

// QueryFile is where the common data holds the query.
const QueryFile = "query.fa"

// Record is a named sequence of residues, in upper case.
type Record struct {
	ID       string // the first word of its header
	Residues []byte
}

// ReadQuery returns the one sequence in [QueryFile].
func ReadQuery() (Record, error) {
	text, err := textfile.ReadFile(QueryFile)
	if err != nil {
		return Record{}, errors.New(err.Error() + "; put the query in a directory under that name, and pass it with --data")
	}
	records, err := ParseFASTA(text)
	if err != nil {
		return Record{}, errors.New(QueryFile + ": " + err.Error())
	}
	if len(records) != 1 || len(records[0].Residues) == 0 {
		return Record{}, errors.New(QueryFile + " must hold exactly one sequence")
	}
	return records[0], nil
}

// ParseFASTA returns the records in text. It skips comments, spaces, position
// numbers and gap marks, and takes any letter case and line end.
func ParseFASTA(text []byte) (records []Record, err error) {
	for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = bytes.TrimSpace(line)
		switch {
		case len(line) == 0 || line[0] == ';' || line[0] == '#':
		case line[0] == '>':
			records = append(records, Record{ID: firstWord(string(line[1:]))})
		case len(records) == 0:
			return nil, errors.New("the text does not start with a '>' header; give FASTA in UTF-8, and split it with --record-start '>'")
		default:
			if err := records[len(records)-1].extend(line); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

func firstWord(header string) string {
	for word := range strings.FieldsSeq(header) {
		return word
	}
	return ""
}

func (r *Record) extend(line []byte) error {
	for _, c := range line {
		if upper := c &^ ('a' - 'A'); 'A' <= upper && upper <= 'Z' {
			r.Residues = append(r.Residues, upper)
		} else if strings.IndexByte(" \t0123456789-.*", c) < 0 {
			return errors.New("sequence " + strconv.Quote(r.ID) + " holds " + strconv.Quote(string([]byte{c})) + ", which is no residue")
		}
	}
	return nil
}
