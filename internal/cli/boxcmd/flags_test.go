package boxcmd

import (
	"testing"

	"github.com/oddci/oddci/box"
)

func TestHours(t *testing.T) {
	for text, want := range map[string]box.Hours{
		"":                   0,
		"0-24":               1<<24 - 1,
		"22-2":               3<<22 | 3,
		"23-0":               1 << 23,
		"01:00 - 03:00, 8-9": 6 | 1<<8,
	} {
		if got, err := parseHours(text); got != want || err != nil {
			t.Errorf("%q is %024b (%v), want %024b", text, got, err, want)
		}
	}
	for _, text := range []string{"5", "5-5", "24-3", "1-25", "9:30-17", "night"} {
		if _, err := parseHours(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
