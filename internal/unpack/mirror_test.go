package unpack

import "testing"

func TestAFileWinsOverANameBelowIt(t *testing.T) {
	for range 20 {
		m, err := openMirror(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		c := m.apply(state{files: map[string][]byte{"a/b": {1}, "a": {2}}})
		if m.root.Close(); len(c.failures) != 1 || c.failures["a/b"] == nil {
			t.Fatalf("failures: %v", c.failures)
		}
	}
}
