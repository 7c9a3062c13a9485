package browsertest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/oddci/oddci/internal/browsertest"
)

func TestATabTakesClicks(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><button onclick="setTimeout(() => this.id = this.innerText = 'done', 100)">go</button>`)
	}))
	t.Cleanup(server.Close)
	tab := browsertest.Start(t).Open(server.URL)
	tab.Do(chromedp.Click(chromedp.CSS("button")))
	tab.Wait(`document.querySelector("#done")`)
	if text, sum := tab.Text("button"), browsertest.Eval[int](tab, "Promise.resolve(1 + 2)"); text != "done" || sum != 3 {
		t.Errorf("the button says %q, and the sum is %d", text, sum)
	}
}
