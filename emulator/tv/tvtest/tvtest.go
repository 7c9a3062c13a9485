// Package tvtest drives an emulated television in headless Chromium.
//
// It is not a stable API, and may change in any release.
package tvtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/oddci/oddci/emulator/tv"
	"github.com/oddci/oddci/internal/browsertest"
)

const (
	patience  = 3 * time.Minute
	pollEvery = 50 * time.Millisecond
)

// Serve runs a set until the test ends, by default on a free port, and returns the address of its page.
func Serve(t testing.TB, config tv.Config) string {
	t.Helper()
	config.Listen = cmp.Or(config.Listen, "127.0.0.1:0")
	set, err := tv.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- set.Serve() }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return set.URL()
}

// Viewer sits before a set. The methods of its Tab act on the set's page, and not on the application.
type Viewer struct {
	*browsertest.Tab
	t testing.TB
}

// Watch opens a set's page in a new browser, which switches the set on.
func Watch(t testing.TB, url string, options ...chromedp.ExecAllocatorOption) *Viewer {
	t.Helper()
	// The tab's session reaches only the frames in its own process.
	options = append(options, chromedp.Flag("disable-site-isolation-trials", true))
	return &Viewer{browsertest.Start(t, options...).Open(url), t}
}

// Press clicks a key of the remote control, such as "red", "ok" or "7". It first waits until
// the application has that key in its key set, unless the key is the set's own.
func (v *Viewer) Press(key string) {
	v.t.Helper()
	selector := fmt.Sprintf(`#remote [data-key="%s"]:not(.unused)`, key)
	v.Wait(fmt.Sprintf("document.querySelector(%q)", selector))
	v.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Shows waits until the element of the set's page with an id, such as "log" or "status", holds a text.
func (v *Viewer) Shows(id, text string) {
	v.t.Helper()
	v.Wait(fmt.Sprintf("document.getElementById(%q).textContent.includes(%q)", id, text))
}

// InApplication returns the value of an expression in the application, or of the promise that it gives, as a string.
func (v *Viewer) InApplication(expression string) string {
	v.t.Helper()
	return browsertest.Run(v.Tab, inFrame(expression))
}

// WaitInApplication returns once an expression is truthy in the application, which may start or change meanwhile.
func (v *Viewer) WaitInApplication(expression string) {
	v.t.Helper()
	ctx, cancel := context.WithTimeout(v.Context(), patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(pollEvery) {
		if holds, _ := chromedp.Run(ctx, inFrame("!!("+expression+")")); holds == "true" {
			return
		}
	}
	v.t.Fatalf("waited in vain for %s in the application; the page shows:\n%s", expression, v.Text("body"))
}

func inFrame(expression string) chromedp.Action[string] {
	return func(ctx context.Context, target *chromedp.Target) (string, error) {
		frame, err := chromedp.Evaluate[*runtime.RemoteObject](`document.querySelector("iframe")`)(ctx, target)
		if err != nil {
			return "", err
		}
		element, err := chromedp.Call(ctx, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: frame.ObjectID})
		if err != nil || element.Node.ContentDocument == nil {
			return "", errors.Join(errors.New("no application is running"), err)
		}
		document, err := chromedp.Call(ctx, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: element.Node.ContentDocument.BackendNodeID})
		if err != nil {
			return "", err
		}
		return chromedp.CallFunctionOn[string]("async function () { return String(await ("+expression+")) }", func(p *runtime.CallFunctionOnParams) {
			p.ObjectID, p.AwaitPromise = document.Object.ObjectID, new(true)
		})(ctx, target)
	}
}
