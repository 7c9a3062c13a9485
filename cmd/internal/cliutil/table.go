package cliutil

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// Table lines up rows. Flush it at the end.
type Table struct{ *tabwriter.Writer }

// NewTable starts a table, with a header if one is given.
func NewTable(w io.Writer, header ...any) Table {
	table := Table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if len(header) > 0 {
		table.Row(header...)
	}
	return table
}

// Row writes values as people read them. Others' text stays within its cell.
func (t Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		switch cell := cell.(type) {
		case int:
			texts[i] = humanize.Comma(int64(cell))
		case int64:
			texts[i] = humanize.Comma(cell)
		case time.Time:
			texts[i] = cell.Local().Format(time.DateTime)
		default:
			texts[i] = OneLine(fmt.Sprint(cell))
		}
	}
	fmt.Fprintln(t, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
}
