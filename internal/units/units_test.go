package units_test

import (
	"maps"
	"testing"

	"github.com/oddci/oddci/internal/units"
)

func TestCount(t *testing.T) {
	for text, want := range map[string]units.Count{"1000000": 1e6, "1e6": 1e6, "1M": 1e6, "1.5M": 1.5e6, "150k": 150e3, "1.1k": 1100, "0": 0, "0100": 100, "1_000": 1000, "0x10": 16} {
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

func TestCapacity(t *testing.T) {
	const refused = -1
	for text, want := range map[string]units.Capacity{
		"512MiB": 512 << 20, "512B": 512, "1k": 1000, "8e6": 8e6, "0": 0, "512": refused, "0.5": refused, "16384": refused, "": refused,
	} {
		got := units.Capacity(refused)
		if err := got.Set(text); got != want || (err != nil) != (want == refused) {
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

// What is accepted is in range, and reads back from its own text.
func FuzzQuantities(f *testing.F) {
	for _, seed := range []string{"1000000", "1e6", "1.5M", "1e3k", "64MiB", "1 kb", "25%", "nan", "cpu=100, mem=0.5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var count, countAgain units.Count
		if count.Set(text) == nil && (count < 0 || countAgain.Set(count.String()) != nil || countAgain != count) {
			t.Errorf("the count %d reads back as %d", count, countAgain)
		}
		var size units.Bytes
		if size.Set(text) == nil && (size < 0 || size > 1<<53) {
			t.Errorf("a size of %d", size)
		}
		var share, shareAgain units.Share
		if share.Set(text) == nil && (share < 0 || share > 1 || shareAgain.Set(share.String()) != nil || shareAgain != share) {
			t.Errorf("the share %v reads back as %v", share, shareAgain)
		}
		var scale, scaleAgain units.Scale
		if scale.Set(text) == nil && (scaleAgain.Set(scale.String()) != nil || !maps.Equal(scale, scaleAgain)) {
			t.Errorf("the scale %v reads back as %v", scale, scaleAgain)
		}
	})
}
