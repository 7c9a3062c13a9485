package flatdir

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

func FuzzIndex(f *testing.F) {
	f.Add([]byte("small"), uint16(0))
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x00\x00\x09a"), uint16(40_000))
	f.Fuzz(func(t *testing.T, data []byte, padding uint16) {
		_, _ = Index(bytes.NewReader(data), int64(len(data)))
		want := map[string]string{"a": string(data), "b": strings.Repeat("x", int(padding)), "c": "", "d": "last"}
		var packed bytes.Buffer
		for name, content := range want {
			testenv.Check(t, Add(&packed, name, int64(len(content)), strings.NewReader(content)))
		}
		files, err := Index(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
		testenv.Check(t, err)
		for name, content := range want {
			if got := testenv.Must(io.ReadAll(files[name])); string(got) != content {
				t.Errorf("%s holds %.40q, want %.40q", name, got, content)
			}
		}
	})
}
