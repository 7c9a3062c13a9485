package cliutil

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible spells out the control characters and stray bytes in others' text, all but
// line ends and tabs, so that it cannot drive a terminal.
func Visible(text string) string {
	var visible strings.Builder
	for rest := strings.ReplaceAll(text, "\r\n", "\n"); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		character := rest[:size]
		if r != '\n' && r != '\t' && (r == utf8.RuneError || !unicode.IsGraphic(r)) {
			character = strings.Trim(strconv.Quote(character), `"`)
		}
		visible.WriteString(character)
		rest = rest[size:]
	}
	return visible.String()
}

var breaks = strings.NewReplacer("\r", `\r`, "\n", `\n`, "\t", `\t`)

// OneLine is [Visible] for a name or a table's cell: it spells out line ends and tabs too.
func OneLine(text string) string { return Visible(breaks.Replace(text)) }
