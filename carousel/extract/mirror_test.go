package extract

import (
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

func TestAFileWinsOverANameBelowIt(t *testing.T) {
	for range 20 {
		m := testenv.Must(openMirror(t.TempDir()))
		c := m.apply(state{files: map[string]*staged{"a/b": testenv.Must(m.staging.add(nil, 1)), "a": testenv.Must(m.staging.add(nil, 2))}})
		if m.close(); len(c.failures) != 1 || c.failures["a/b"] == nil {
			t.Fatalf("failures: %v", c.failures)
		}
	}
}
