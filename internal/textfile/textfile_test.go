package textfile

import (
	"io"
	"strings"
	"testing"
)

func TestEveryWayToSaveReadsAlike(t *testing.T) {
	for saved, want := range map[string]string{
		"é\n":                    "é\n",
		"\ufeffé\n":              "é\n",
		"\xff\xfe\xe9\x00\n\x00": "é\n",
		"\xfe\xff\x00\xe9\x00\n": "é\n",
		"\xe9\x00\xff":           "\xe9\x00\xff",
		"":                       "",
	} {
		if text, err := io.ReadAll(NewReader(strings.NewReader(saved))); err != nil || string(text) != want {
			t.Errorf("%q reads as %q, %v", saved, text, err)
		}
	}
}
