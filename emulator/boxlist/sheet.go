package boxlist

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/oddci/oddci/internal/textfile"
)

const (
	maxBytes      = 256 << 20
	maxTitleLines = 1000
)

// sheet is a CSV file without its title and its empty rows.
type sheet struct {
	separator rune
	header    row
	rows      []row
}

type row struct {
	line  int // counted from 1, as spreadsheets and editors do
	cells []string
}

func (r row) cell(place int) string {
	if place < len(r.cells) {
		return r.cells[place]
	}
	return ""
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

func readSheet(r io.Reader) (sheet, error) {
	content, err := io.ReadAll(io.LimitReader(textfile.NewReader(r), maxBytes+1))
	if err != nil {
		return sheet{}, err
	}
	if len(content) > maxBytes {
		return sheet{}, fmt.Errorf("larger than %s: split the list", humanize.IBytes(maxBytes))
	}
	text := lineEnds.Replace(string(content))
	above := 0
	for line := range strings.Lines(text) {
		for _, separator := range ",;\t|" {
			if isHeader(line, separator) {
				return readRows(text, separator, above)
			}
		}
		text, above = text[len(line):], above+1
		if above == maxTitleLines {
			break
		}
	}
	return sheet{}, errors.New("no header: want a CSV file with an id column and one per attribute, such as id,cpu,mem,arch")
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func isHeader(line string, separator rune) bool {
	reader := newReader(line, separator)
	reader.LazyQuotes = true // a heading may wrap to the next line
	cells, _ := reader.Read()
	return len(cells) > 1 && slices.ContainsFunc(cells, func(cell string) bool {
		return strings.EqualFold(strings.TrimSpace(cell), idColumn)
	})
}

func readRows(text string, separator rune, above int) (sheet, error) {
	var rows []row
	reader := newReader(text, separator)
	for {
		cells, err := reader.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return sheet{}, fmt.Errorf("row %d: %w: put the cell in quotes and double those inside it", above+bad.StartLine, bad.Err)
		}
		if errors.Is(err, io.EOF) {
			return sheet{separator, rows[0], rows[1:]}, nil
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > 0 && (rows == nil || !slices.Equal(cells, rows[0].cells)) {
			line, _ := reader.FieldPos(0)
			rows = append(rows, row{above + line, cells})
		}
	}
}

// letters names a column as spreadsheets do: A to Z, then AA.
func letters(place int) string {
	if place < 0 {
		return ""
	}
	return letters(place/26-1) + string(rune('A'+place%26))
}
