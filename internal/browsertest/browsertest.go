// Package browsertest drives headless Chromium in tests. Its steps wait for as
// long as a loaded machine may need, and end the test when they fail.
package browsertest

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/oddci/oddci/internal/testenv"
)

const (
	patience  = 3 * time.Minute
	pollEvery = 50 * time.Millisecond

	// screenshotsVariable names a directory for [Tab.Screenshot].
	screenshotsVariable = "ODDCI_TEST_SCREENSHOTS"
)

// Browser is a Chromium with a new profile. Its tabs share cookies and storage.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// Start runs a browser until the test ends. Options add to the usual ones, or replace them.
func Start(t testing.TB, options ...chromedp.ExecAllocatorOption) *Browser {
	t.Helper()
	all := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.WindowSize(1200, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it does not start otherwise
		chromedp.WSURLReadTimeout(patience))
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(all, options...)...)
	t.Cleanup(release)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	return &Browser{t, ctx}
}

// Tab is one page.
type Tab struct {
	t     testing.TB
	ctx   context.Context
	close context.CancelFunc
}

// Open loads url in a new tab. An exception that the page does not catch fails the test.
func (b *Browser) Open(url string) *Tab {
	b.t.Helper()
	tab := &Tab{t: b.t}
	tab.ctx, tab.close = chromedp.NewContext(b.ctx)
	if err := chromedp.Do(tab.ctx); err != nil {
		b.t.Fatalf("opening a tab: %v", err)
	}
	messages, ended := chromedp.Console(tab.ctx), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range messages {
			switch {
			case err != nil:
				return
			case message.IsException():
				b.t.Errorf("the page threw: %s", message.Text)
			default:
				b.t.Logf("console: %s", message.Text)
			}
		}
	}()
	b.t.Cleanup(func() { tab.close(); <-ended })
	tab.Do(chromedp.Navigate(url))
	return tab
}

// Context returns the tab's context, for chromedp's own functions.
func (tab *Tab) Context() context.Context { return tab.ctx }

// Close closes the tab, as its user would.
func (tab *Tab) Close() { tab.close() }

// Do runs steps, such as chromedp.Click(chromedp.CSS("#start")).
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	Run(tab, chromedp.Steps(steps...))
}

// Run returns what an action gives.
func Run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatalf("%v; the page shows:\n%s", err, tab.shown())
	}
	return value
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return Run(tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Wait returns once a JavaScript expression is truthy. It may throw until then, and the page may change.
func (tab *Tab) Wait(expression string) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(pollEvery) {
		if holds, _ := chromedp.Run(ctx, chromedp.Evaluate[bool]("!!("+expression+")")); holds {
			return
		}
	}
	tab.t.Fatalf("waited in vain for %s; the page shows:\n%s", expression, tab.shown())
}

// Text returns what the first element that matches a CSS selector shows.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return Run(tab, chromedp.Text(chromedp.CSS(selector)))
}

// Screenshot saves the whole page as NAME.png, if $ODDCI_TEST_SCREENSHOTS names a directory.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	const lossless = 100
	if dir := os.Getenv(screenshotsVariable); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), Run(tab, chromedp.FullScreenshot(lossless)), 0o600); err != nil {
			tab.t.Fatal(err)
		}
	}
}

func (tab *Tab) shown() string {
	ctx, cancel := context.WithTimeout(tab.ctx, patience/10)
	defer cancel()
	text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText")) // the tab may be gone
	return text
}
