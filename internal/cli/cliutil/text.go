package cliutil

import (
	"strconv"
	"strings"
	"unicode"
)

// Visible spells out the control characters in others' text, all but line ends and
// tabs, so that it cannot drive a terminal.
func Visible(text string) string {
	var visible strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			visible.WriteRune(r)
		} else {
			visible.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return visible.String()
}
