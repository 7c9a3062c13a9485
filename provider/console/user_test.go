package console_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/testenv"
)

// user is somebody with a tab of the console.
type user struct {
	*browsertest.Tab
	t *testing.T
}

// visit fails the test on anything that the browser logs, but for answers with these
// statuses and the one that says that nobody is signed in.
func (s *site) visit(b *browsertest.Browser, path string, provoked ...int) user {
	u := user{b.Open("about:blank"), s.t}
	messages, ended := chromedp.Console(u.Context()), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range messages {
			if err != nil {
				return
			}
			expected := slices.ContainsFunc(provoked, func(status int) bool { return strings.Contains(message.Text, fmt.Sprint("status of ", status)) })
			expected = expected || strings.HasSuffix(message.URL, "/session") && strings.Contains(message.Text, "status of 401")
			if !expected && (message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleWarning) {
				s.t.Errorf("the browser's console says: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	s.t.Cleanup(func() { u.Close(); <-ended })
	u.Do(chromedp.Navigate(s.url + path))
	return u
}

func quote(text string) string { return string(testenv.Must(json.Marshal(text))) }

// shown is JavaScript for the visible matches of a selector, within the open dialog if there is one.
func shown(selector string) string {
	return fmt.Sprintf(`[...(document.querySelector("dialog:last-of-type") ?? document).querySelectorAll(%s)].filter(e => e.checkVisibility())`, quote(selector))
}

// press reaches a button or a link by its label, and uses the keyboard on it.
func (u user) press(label string) {
	u.t.Helper()
	u.focus(fmt.Sprintf(`%s.findLast(e => (e.ariaLabel ?? e.textContent) === %s)`, shown("button, a, summary"), quote(label)))
	u.Do(chromedp.KeyEvent(kb.Enter))
}

func (u user) focus(element string) {
	u.t.Helper()
	u.Wait(fmt.Sprintf(`(e => (e.focus(), e.select?.(), document.activeElement === e))(%s)`, element))
}

// fill replaces the value of the last field with a name, as pasting or choosing does.
func (u user) fill(name, value string) {
	u.t.Helper()
	u.focus(shown("[name="+name+"]") + ".at(-1)")
	browsertest.Eval[bool](u.Tab, fmt.Sprintf(`(e => (e.value = %s, e.dispatchEvent(new Event("input", {bubbles: true}))))(document.activeElement)`, quote(value)))
}

// give hands files or a folder to the last chooser with a name.
func (u user) give(name string, paths ...string) {
	u.t.Helper()
	u.Wait(fmt.Sprintf(`(window.chooser = [...document.querySelectorAll("[name=%s]")].at(-1))`, name))
	u.Do(chromedp.SetUploadFiles(chromedp.JSPath("window.chooser"), paths))
}

// choose is give, and waits until the field shows the choice.
func (u user) choose(name string, paths ...string) {
	u.t.Helper()
	u.give(name, paths...)
	u.Wait(fmt.Sprintf(`!chooser.value && chooser.parentNode.textContent.includes(%s)`, quote(filepath.Base(paths[0]))))
}

func (u user) sees(selector, text string) {
	u.t.Helper()
	u.Wait(fmt.Sprintf(`[...document.querySelectorAll(%s)].some(e => e.checkVisibility() && e.textContent.includes(%s))`, quote(selector), quote(text)))
}

// tick toggles a checkbox.
func (u user) tick(name string) {
	u.t.Helper()
	u.focus(shown("[name="+name+"]") + ".at(-1)")
	u.Do(chromedp.KeyEvent(" "))
}

func (u user) holds(name, value string) {
	u.t.Helper()
	u.Wait(fmt.Sprintf("%s.at(-1).value === %s", shown("[name="+name+"]"), quote(value)))
}

func (u user) run(script string) {
	u.t.Helper()
	browsertest.Eval[bool](u.Tab, "(async () => {"+script+"; return true})()")
}

// confirm presses a dialog's button, and waits for the dialog to go.
func (u user) confirm(label string) {
	u.t.Helper()
	u.press(label)
	u.Wait(`!document.querySelector("dialog")`)
}

func (u user) signInAsAna(password string) {
	u.t.Helper()
	u.Wait(`document.activeElement.name === "name"`)
	u.focus("document.activeElement")
	u.Do(chromedp.KeyEvent("ana" + kb.Tab + password + kb.Enter))
}

func (u user) signInWithToken(token string) {
	u.t.Helper()
	u.press("Use a token")
	u.fill("token", token)
	u.press("Sign in")
}

// download returns the file that the browser saves under name.
func (u user) download(label, name string) string {
	u.t.Helper()
	dir := u.t.TempDir()
	testenv.Must(chromedp.CallBrowser(u.Context(), browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir}))
	u.press(label)
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if files := testenv.Must(os.ReadDir(dir)); len(files) == 1 && files[0].Name() == name { // until then it has a temporary name too
			return string(testenv.Must(os.ReadFile(filepath.Join(dir, name))))
		}
	}
	u.t.Fatalf("%s did not arrive, but %v", name, testenv.Must(os.ReadDir(dir)))
	return ""
}

// fitsAPhone holds the page to a phone's width, and leaves the window at that.
func (u user) fitsAPhone() {
	u.t.Helper()
	const phone = 360
	u.Do(chromedp.EmulateViewport(phone, 700))
	u.Wait(fmt.Sprintf("innerWidth === %d && document.querySelector('main h1')", phone))
	if width := browsertest.Eval[int](u.Tab, "document.documentElement.scrollWidth"); width > phone {
		u.t.Errorf("%s is %d pixels wide", browsertest.Eval[string](u.Tab, "location.hash"), width)
	}
}
