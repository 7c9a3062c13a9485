package broadcastcmd

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/oddci/oddci/carousel/inspect"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

func printInspection(w io.Writer, r inspect.Report) {
	fmt.Fprintf(w, "%s packets of %d bytes", humanize.Comma(r.Packets), r.PacketSize)
	if r.Bitrate > 0 {
		fmt.Fprintf(w, ", %.2f s at %s bit/s", r.Seconds, humanize.Comma(r.Bitrate))
	} else {
		fmt.Fprint(w, ", without PCRs: give --mux-rate to measure times")
	}
	if r.SkippedBytes > 0 {
		fmt.Fprintf(w, "; %s other bytes skipped", humanize.Comma(r.SkippedBytes))
	}
	fmt.Fprintln(w)
	printNetwork(w, r.Network)
	printClock(w, r.Clock)
	printTable(w, "PROGRAM\tNAME\tPMT\tPCR\tCOMPONENTS", r.Programs, programRow)
	printTable(w, "PROGRAM\tEIT\tSTART\tDURATION\tTITLE", guideRows(r.Programs), func(row []string) []string { return row })
	printTable(w, "PID\tCARRIES\tBIT/S\tSHARE\tPACKETS\tFAULTS", r.PIDs, func(p inspect.PID) []string { return pidRow(p, r.Packets) })
	printTable(w, "CAROUSEL\tID\tKIND\tFILES\tMODULES\tINFLATED\tON AIR\tNOTES", r.Carousels, carouselRow)
	printTable(w, "APPLICATION\tPLATFORM\tAIT\tORG/ID\tCONTROL\tLOCATION", r.Applications, applicationRow)
	printTable(w, "EVENT\tPID\tVERSION\tTIME\tDATA", r.Events, eventRow)
	if r.EventsOmitted > 0 {
		fmt.Fprintf(w, "and %d more\n", r.EventsOmitted)
	}
	printTable(w, "CHECK\t\tLIMIT\tMEASURED\tRESULT", r.Checks, checkRow)
}

func printNetwork(w io.Writer, n *inspect.Network) {
	if n == nil {
		return
	}
	parts := []string{cliutil.OneLine(n.Name)}
	if d := n.Delivery; d != nil {
		millions := func(value int64, unit string) string {
			if value == 0 {
				return ""
			}
			return strconv.FormatFloat(float64(value)/1e6, 'f', -1, 64) + unit
		}
		parts = append(parts, d.System, d.Orbit, millions(d.Frequency, " MHz"), d.Polarization,
			millions(d.Bandwidth, " MHz wide"), millions(d.SymbolRate, " Msymbol/s"), d.Modulation)
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	fmt.Fprintf(w, "network 0x%04X: %s\n", n.ID, cmp.Or(strings.Join(parts, ", "), "no name"))
}

func printClock(w io.Writer, c *inspect.Clock) {
	if c == nil {
		return
	}
	fmt.Fprintf(w, "time %s", c.Time)
	for _, o := range c.Offsets {
		fmt.Fprintf(w, ", %s in %s", o.Offset, o.Country)
		if o.Region != 0 {
			fmt.Fprintf(w, " region %d", o.Region)
		}
	}
	fmt.Fprintln(w)
}

func guideRows(programs []inspect.Program) (rows [][]string) {
	for _, p := range programs {
		for i, e := range []*inspect.GuideEvent{p.Now, p.Next} {
			if e == nil {
				continue
			}
			length := "-"
			if e.Seconds > 0 {
				length = (time.Duration(e.Seconds) * time.Second).String()
			}
			rows = append(rows, []string{fmt.Sprint(p.Number), [...]string{"now", "next"}[i], cmp.Or(e.Start, "-"), length, cmp.Or(e.Title, "-")})
		}
	}
	return rows
}

func printTable[T any](w io.Writer, heading string, items []T, row func(T) []string) {
	if len(items) == 0 {
		return
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = cliutil.OneLine(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	table.Flush()
	fmt.Fprintln(w)
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}

func programRow(p inspect.Program) []string {
	var components []string
	for _, c := range p.Components {
		text := c.PID.String()
		if len(c.Languages) > 0 {
			text += " " + strings.Join(c.Languages, "+")
		}
		if c.Tag != nil {
			text += fmt.Sprintf(" (tag %d)", *c.Tag)
		}
		components = append(components, text)
	}
	pcr := p.PCRPID.String()
	if p.PCRPID == tsmux.PIDNull {
		pcr = "-"
	}
	if !p.HasPMT {
		components = []string{"no PMT seen"}
	}
	return []string{fmt.Sprint(p.Number), cmp.Or(p.Name, "-"), p.PMTPID.String(), pcr, strings.Join(components, ", ")}
}

func pidRow(p inspect.PID, total int64) []string {
	var faults []string
	for i, count := range []int64{p.ContinuityErrors, p.CRCErrors, p.Scrambled} {
		if count > 0 {
			faults = append(faults, fmt.Sprint(count, [...]string{" continuity", " CRC", " scrambled"}[i]))
		}
	}
	rate := "-"
	if p.Bitrate > 0 {
		rate = humanize.Comma(p.Bitrate)
	}
	return []string{
		fmt.Sprintf("%v %d", p.PID, p.PID), p.Kind, rate, fmt.Sprintf("%.1f%%", 100*float64(p.Packets)/float64(total)),
		humanize.Comma(p.Packets), strings.Join(faults, ", "),
	}
}

func carouselRow(c inspect.Carousel) []string {
	notes := c.Breaches
	if !c.Listed {
		notes = append([]string{"some directories are missing"}, notes...)
	}
	return []string{
		c.PID.String(), fmt.Sprint(c.ID), c.Kind, fmt.Sprint(c.Files), fmt.Sprint(c.Modules),
		humanize.IBytes(uint64(c.Bytes)), humanize.IBytes(uint64(c.BytesOnAir)), strings.Join(notes, "; "),
	}
}

func applicationRow(a inspect.Application) []string {
	location := a.Location
	if a.ComponentTag != nil && strings.Contains(location, "://") {
		location += fmt.Sprintf(" (also in the carousel with tag %d)", *a.ComponentTag)
	} else if a.ComponentTag != nil {
		location += fmt.Sprintf(" (in the carousel with tag %d)", *a.ComponentTag)
	}
	return []string{cmp.Or(a.Name, "-"), a.Platform, a.PID.String(), fmt.Sprintf("%d/%d", a.OrgID, a.ID), a.Control, location}
}

// eventRow shows the data as an event line would give it.
func eventRow(e inspect.Event) []string {
	data := "hex:" + e.Data
	if text, err := hex.DecodeString(e.Data); err == nil && cliutil.OneLine(string(text)) == string(text) {
		data = "text:" + string(text)
	}
	return []string{fmt.Sprintf("%d %s", e.ID, e.Name), e.PID.String(), fmt.Sprint(e.Version), fmt.Sprintf("%.3fs", e.Seconds), data}
}

func checkRow(c tr101290.Check) []string {
	quantity := func(value float64) string {
		return strings.TrimSuffix(strconv.FormatFloat(value, 'f', -1, 64)+" "+c.Unit, " errors")
	}
	measured, result := quantity(c.Measured), string(c.Status)
	if c.Status == tr101290.Fail {
		result = "FAIL"
	} else if c.Status == tr101290.Unchecked && c.Measured == 0 {
		measured = "-"
	}
	if c.Detail != "" {
		result += ": " + c.Detail
	}
	return []string{c.ID, c.Name, quantity(c.Limit), measured, result}
}
