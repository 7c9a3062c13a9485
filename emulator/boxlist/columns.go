package boxlist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
)

const (
	idColumn     = "id"
	nativeColumn = "native"
	maxColumns   = 256
)

// standardUnits has the ways to write the unit of each standard number.
var standardUnits = map[string][]string{
	box.CPU:       {"MHz"},
	box.Memory:    {"MiB", "MB"},
	box.Bandwidth: {"kbit/s", "kbps"},
	box.Cores:     {"cores"},
}

type column struct {
	place int
	name  string
}

func (c column) numeric() bool {
	return c.name != idColumn && c.name != box.Arch && c.name != nativeColumn
}

var (
	headingWithUnit = regexp.MustCompile(`(?s)^(.*?)\s*[(\[](.*)[)\]]$`)
	attributeName   = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)
)

// readColumns returns the columns that say something about a box.
func readColumns(s sheet) ([]column, error) {
	if len(s.header.cells) > maxColumns {
		return nil, fmt.Errorf("row %d has more than %d columns: delete some", s.header.line, maxColumns)
	}
	for _, r := range s.rows {
		for place, cell := range r.cells {
			// Exports often number their rows in a first column without a heading.
			if cell != "" && place > 0 && s.header.cell(place) == "" {
				return nil, fmt.Errorf("row %d, column %s: %.40q has no heading: add one, or put cells that hold a %q in quotes",
					r.line, letters(place), cell, s.separator)
			}
		}
	}
	var columns []column
	for place, heading := range s.header.cells {
		name, unit := splitHeading(heading)
		c := column{place, name}
		holdsNumber := func(r row) bool { return looksNumeric(r.cell(place)) }
		if heading == "" || c.numeric() && standardUnits[name] == nil && !slices.ContainsFunc(s.rows, holdsNumber) {
			continue
		}
		if err := checkHeading(name, unit, columns); err != nil {
			return nil, fmt.Errorf("row %d, column %s: %w", s.header.line, letters(place), err)
		}
		columns = append(columns, c)
	}
	if !slices.ContainsFunc(columns, func(c column) bool { return c.name == idColumn }) {
		return nil, fmt.Errorf("row %d: no id column: add one", s.header.line)
	}
	return columns, nil
}

// splitHeading reads "USB Ports" as usb_ports, and "CPU (MHz)" as cpu with a unit.
func splitHeading(heading string) (name, unit string) {
	if parts := headingWithUnit.FindStringSubmatch(heading); parts != nil {
		heading, unit = parts[1], strings.TrimSpace(parts[2])
	}
	return strings.Join(strings.Fields(strings.ToLower(heading)), "_"), unit
}

func checkHeading(name, unit string, earlier []column) error {
	if !attributeName.MatchString(name) {
		return fmt.Errorf("%.40q cannot name an attribute: use up to 32 letters, digits, - and _, a letter first", name)
	}
	if i := slices.IndexFunc(earlier, func(c column) bool { return c.name == name }); i >= 0 {
		return fmt.Errorf("%s is also column %s: delete one", name, letters(earlier[i].place))
	}
	known := standardUnits[name]
	if unit != "" && known != nil && !slices.ContainsFunc(known, func(u string) bool { return strings.EqualFold(u, unit) }) {
		return fmt.Errorf("%s is counted in %s, not in %.20q: convert the column", name, known[0], unit)
	}
	return nil
}
