package cliutil

import "testing"

func TestOthersTextCannotDriveATerminal(t *testing.T) {
	for text, want := range map[string][2]string{
		"Télé \"1\"":    {`Télé "1"`, `Télé "1"`},
		"T\xe9l\xe9":    {`T\xe9l\xe9`, `T\xe9l\xe9`},
		"\x1b[2J\u202e": {`\x1b[2J\u202e`, `\x1b[2J\u202e`},
		"a\tb\r\nc":     {"a\tb\nc", `a\tb\r\nc`},
	} {
		if got := [2]string{Visible(text), OneLine(text)}; got != want {
			t.Errorf("%q shows as %q, want %q", text, got, want)
		}
	}
}
