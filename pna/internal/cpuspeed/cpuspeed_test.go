package cpuspeed_test

import (
	"testing"

	"github.com/oddci/oddci/pna/internal/cpuspeed"
)

// A loop that the compiler had dropped would show as a speed that no core has.
func TestTheWorkIsReallyDone(t *testing.T) {
	if got := cpuspeed.MFLOPS(); !(got >= 1 && got < 100_000) {
		t.Errorf("%v MFLOPS", got)
	}
}
