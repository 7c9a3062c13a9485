package browser_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/pna/dve"
)

func TestMain(m *testing.M) {
	dve.Main()
	os.Exit(m.Run())
}

// playInBrowser gives input to the function that a module in testdata exports, and returns its result.
func playInBrowser[Out, In any](t testing.TB, module string, input In) Out {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(os.DirFS(".")))
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><link rel="icon" href="data:,">`)
	})
	mux.HandleFunc("/input", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(input) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return browsertest.Eval[Out](browsertest.Start(t).Open(server.URL),
		fmt.Sprintf(`import("/testdata/%s").then(async ({ play }) => play(await (await fetch("/input")).json()))`, module))
}

// compareLines reports the first line that differs, with those before it.
func compareLines(t *testing.T, name string, got, want []string) {
	t.Helper()
	got, want = append(got, "(the end)"), append(want, "(the end)")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Errorf("%s, line %d, after %.100q:\n tab: %.300s\n  Go: %.300s", name, i+1, want[max(i-2, 0):i], got[i], want[i])
			return
		}
	}
}
