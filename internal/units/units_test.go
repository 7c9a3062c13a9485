package units_test

import (
	"testing"

	"github.com/oddci/oddci/internal/units"
)

func TestCount(t *testing.T) {
	for text, want := range map[string]units.Count{"1000000": 1e6, "1e6": 1e6, "1M": 1e6, "1.5M": 1.5e6, "150k": 150e3, "1.1k": 1100, "0": 0} {
		var got units.Count
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%q is %d (%v), want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "1.5", "1e30", "-1", "nan", "inf", "many", "1,000", "1e3k"} {
		if err := new(units.Count).Set(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestBytes(t *testing.T) {
	for text, want := range map[string]units.Bytes{"4096": 4096, "8e6": 8e6, "8MB": 8e6, "64MiB": 64 << 20, "1 kb": 1000} {
		var got units.Bytes
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%q is %d (%v), want %d", text, got, err, want)
		}
	}
}

func TestShare(t *testing.T) {
	for text, ok := range map[string]bool{"0.25": true, "25%": true, "25": false, "-0.25": false, "nan": false} {
		var got units.Share
		if err := got.Set(text); (err == nil) != ok || ok && got != 0.25 {
			t.Errorf("%q is %v (%v)", text, got, err)
		}
	}
}
