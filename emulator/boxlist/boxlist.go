// Package boxlist reads a list of boxes from CSV, as spreadsheets save it: an
// id column, and one column per attribute.
//
// It is not a stable API, and may change in any release.
package boxlist

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// Box is one row. An empty cell is a number that the box does not report.
type Box struct {
	Name       string
	Attributes *box.Attributes // shared by rows that read the same
}

// Load reads the file at path, or stdin for "-".
func Load(path string, stdin io.Reader) ([]Box, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		stdin = file
	}
	boxes, err := Read(stdin)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return boxes, nil
}

// Read returns at least one box, in file order. It passes over columns of notes:
// those that hold no number at all and are not a standard attribute.
func Read(r io.Reader) ([]Box, error) {
	sheet, err := readSheet(r)
	if err != nil {
		return nil, err
	}
	if len(sheet.rows) == 0 {
		return nil, errors.New("no boxes: add one row per box below the header")
	}
	columns, err := readColumns(sheet)
	if err != nil {
		return nil, err
	}
	p := parser{
		columns:  columns,
		notation: inferNotation(sheet, columns),
		rowOf:    make(map[string]int, len(sheet.rows)),
		shared:   map[string]*box.Attributes{},
	}
	boxes := make([]Box, len(sheet.rows))
	for i, row := range sheet.rows {
		if boxes[i], err = p.parse(row); err != nil {
			return nil, err
		}
	}
	return boxes, nil
}

type parser struct {
	columns  []column
	notation notation
	rowOf    map[string]int
	shared   map[string]*box.Attributes
}

func (p *parser) parse(r row) (Box, error) {
	var name string
	var key []byte
	a := &box.Attributes{Numbers: map[string]float64{}}
	for _, c := range p.columns {
		var err error
		if cell := r.cell(c.place); c.name == idColumn {
			name, err = cell, p.claim(cell, r.line)
		} else {
			err = p.set(a, c.name, cell)
			key = append(append(key, cell...), 0)
		}
		if err != nil {
			return Box{}, fmt.Errorf("row %d, column %s (%s): %w", r.line, letters(c.place), c.name, err)
		}
	}
	if len(a.Numbers) == 0 && a.Arch == "" {
		return Box{}, fmt.Errorf("row %d: %.40q has no attributes: fill them in or delete the row", r.line, name)
	}
	if len(a.Numbers) > wire.MaxNumbers {
		return Box{}, fmt.Errorf("row %d has %d numbers and a box reports at most %d: delete some columns", r.line, len(a.Numbers), wire.MaxNumbers)
	}
	if p.shared[string(key)] == nil {
		p.shared[string(key)] = a
	}
	return Box{name, p.shared[string(key)]}, nil
}

func (p *parser) claim(name string, line int) error {
	switch {
	case name == "":
		return errors.New("empty: give every box an id")
	case strings.ContainsRune(name, '\uFFFD'):
		return fmt.Errorf("%.40q is not UTF-8: save the file as CSV UTF-8", name)
	case slices.Contains([]string{"total", "totals", "grand total", "sum"}, strings.ToLower(name)):
		return fmt.Errorf("%q is not a box: delete the row", name)
	case p.rowOf[name] != 0:
		return fmt.Errorf("%.40q is also in row %d: give every box its own id", name, p.rowOf[name])
	}
	p.rowOf[name] = line
	return nil
}

func (p *parser) set(a *box.Attributes, name, cell string) (err error) {
	switch {
	case blank(cell):
	case name == box.Arch:
		a.Arch = strings.ToLower(cell)
		if !attributeName.MatchString(a.Arch) && a.Arch != "386" {
			return fmt.Errorf("%.40q is not an architecture: want one word, such as arm64", cell)
		}
	case name == nativeColumn:
		a.Native, err = parseYesNo(cell)
	default:
		a.Numbers[name], err = p.notation.parse(cell)
		if a.Numbers[name] < 0 && standardUnits[name] != nil {
			return fmt.Errorf("%.40s is negative: correct it or leave the cell empty", cell)
		}
	}
	return err
}

// blank reports whether a cell is one of the ways to write that there is no value.
func blank(cell string) bool {
	return len(cell) <= 4 && slices.Contains([]string{"", "-", "n/a", "na", "#n/a", "null"}, strings.ToLower(cell))
}

func parseYesNo(cell string) (bool, error) {
	cell = strings.ToLower(cell)
	yes, err := strconv.ParseBool(cell)
	if err != nil && !slices.Contains([]string{"yes", "y", "no", "n"}, cell) {
		return false, fmt.Errorf("%.40q is neither yes nor no", cell)
	}
	return yes || cell[0] == 'y', nil
}
