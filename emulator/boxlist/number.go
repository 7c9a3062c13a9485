package boxlist

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// notation is a way to write numbers. As a set, it is the ways that are possible.
type notation uint8

const (
	decimalPoint notation = 1 << iota // 1,234.5
	decimalComma                      // 1.234,5
	either       = decimalPoint | decimalComma
)

const (
	spaces = ` '’\x{a0}\x{202f}`
	// The whole part, plain or in groups, then the fraction and the exponent.
	numberForm = `^[+-]?(\d*|[1-9]\d{0,2}([%[1]s]\d{2,3})*[%[1]s]\d{3})(%[2]s\d*)?([eE][+-]?\d+)?$`
)

var (
	pointForm = regexp.MustCompile(fmt.Sprintf(numberForm, ","+spaces, `\.`))
	commaForm = regexp.MustCompile(fmt.Sprintf(numberForm, "."+spaces, ","))
)

// notationsOf returns the notations in which cell is a number.
func notationsOf(cell string) (possible notation) {
	if !strings.ContainsAny(cell, "0123456789") {
		return 0
	}
	if strings.Trim(cell, "0123456789") == "" {
		return either
	}
	if pointForm.MatchString(cell) {
		possible |= decimalPoint
	}
	if commaForm.MatchString(cell) {
		possible |= decimalComma
	}
	return possible
}

func looksNumeric(cell string) bool { return notationsOf(cell) != 0 }

// inferNotation tells how to read a cell like 1,024 from the cells that can be
// read only one way, such as 1,5.
func inferNotation(s sheet, columns []column) notation {
	var seen notation
	commas := false
	for _, r := range s.rows {
		for _, c := range columns {
			if cell := r.cell(c.place); c.numeric() {
				seen |= notationsOf(cell) % either
				commas = commas || strings.Contains(cell, ",")
			}
		}
	}
	switch {
	case seen != 0:
		return seen
	case s.separator == ',' && !commas:
		return decimalPoint
	default:
		return either
	}
}

func (n notation) parse(cell string) (float64, error) {
	possible := notationsOf(cell)
	if possible == either {
		possible = n
	}
	if possible == either && strings.ContainsAny(cell, ".,") {
		return 0, fmt.Errorf("%s may be %s or %s: save the numbers without thousands separators, or with other than three decimals",
			cell, plain(cell, 0), plain(cell, rune(cell[strings.IndexAny(cell, ".,")])))
	}
	mark := '.'
	if possible == decimalComma {
		mark = ','
	}
	value, err := strconv.ParseFloat(plain(cell, mark), 64)
	if possible == 0 || err != nil || math.IsInf(value, 0) {
		return 0, fmt.Errorf("%.40q is not a number: write digits without a unit, or leave the cell empty", cell)
	}
	return value, nil
}

// plain drops the separators of thousands and turns the decimal mark into a point.
func plain(number string, mark rune) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == mark:
			return '.'
		case strings.ContainsRune("0123456789eE+-", r):
			return r
		default:
			return -1
		}
	}, number)
}
