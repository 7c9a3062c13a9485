package tally

import (
	"slices"
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	f.Add("      3 box\r\n12345678 été\n1 a b")
	f.Add("three boxes\n")
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		var written strings.Builder
		if err := Write(&written, entries); err != nil {
			t.Fatal(err)
		}
		if same, err := Read(strings.NewReader(written.String())); err != nil || !slices.Equal(same, entries) {
			t.Errorf("%v reads back as %v, %v", entries, same, err)
		}
	})
}
