package api

import (
	_ "embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/oddci/oddci/carousel/playout"
)

const eventsOnPage = 10

//go:embed page.html
var pageText string

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"rate": func(bits int64) string {
		value, prefix := humanize.ComputeSI(float64(bits))
		return fmt.Sprintf("%.4g %sbit/s", value, prefix)
	},
	"size":  func(bytes int64) string { return humanize.IBytes(uint64(bytes)) },
	"count": humanize.Comma,
	"clock": func(t time.Time) string { return t.Format("2 Jan 15:04:05 UTC") },
	"since": func(t time.Time) string {
		return strings.TrimSpace(humanize.RelTime(t, time.Now().Add(time.Second), "", ""))
	},
	"list": func(programs []uint16) string {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(programs), "[]"), " ", ", ")
	},
	"lower": strings.ToLower,
}).Parse(pageText))

// page shows the status without any script, and reloads itself.
func (h *handler) page(w http.ResponseWriter, _ *http.Request) error {
	events := h.events.records()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	return page.Execute(w, struct {
		playout.Status
		Events []eventRecord
		Now    time.Time
	}{h.keeper.Status(), events[:min(len(events), eventsOnPage)], time.Now().UTC()})
}
