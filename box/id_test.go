package box_test

import (
	"encoding"
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
)

// Ids, digests and states have one text each, apart from the case of hex digits.
func FuzzNames(f *testing.F) {
	for _, seed := range []string{box.ID{0xAB}.String(), box.Digest{0xAB}.String(), strings.Repeat("A", 32), "busy", "state 4"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, value := range []interface {
			encoding.TextMarshaler
			encoding.TextUnmarshaler
		}{new(box.ID), new(box.Digest), new(box.State)} {
			if err := value.UnmarshalText([]byte(text)); err != nil {
				if len(err.Error()) > 1000 {
					t.Errorf("%T quotes %d bytes in its refusal", value, len(err.Error()))
				}
			} else if again, err := value.MarshalText(); string(again) != strings.ToLower(text) || err != nil {
				t.Errorf("%T %q reads back as %q, %v", value, text, again, err)
			}
		}
	})
}
