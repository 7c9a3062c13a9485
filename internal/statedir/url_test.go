package statedir

import (
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

func TestAURLHoldsOnlyWhileItsProcessServes(t *testing.T) {
	const url = "http://127.0.0.1:8080"
	dir := t.TempDir()
	if ServesAt(dir, url) {
		t.Error("an empty directory serves")
	}
	published := testenv.Must(PublishURL(dir, url))
	if !ServesAt(dir, url) || ServesAt(dir, "http://127.0.0.1:8081") {
		t.Error("the directory should serve at its own URL alone")
	}
	if testenv.Check(t, published.Close()); ServesAt(dir, url) {
		t.Error("the URL outlives its station")
	}
}
