package join_test

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/join"
	"github.com/oddci/oddci/station/daemon"
)

const goGuest = "pna/dve/testdata/guest"

func upTo(last int64) backend.Input {
	return backend.Input{Range: &backend.Range{First: 1, Last: last}}
}

func TestATabComputesBesideAPNA(t *testing.T) {
	t.Parallel()
	s := serve(t, join.Hosts)
	s.addAccount("tab-owner", account.Host)
	s.addAccount("pna-owner", account.Host)
	customer := s.as(s.addAccount("customer", account.Client))
	s.runPNA("pna-owner")

	tab := s.open(browsertest.Start(t))
	tab.await("state", "For hosts only")
	tab.signIn("tab-owner", "not the password")
	tab.Wait(`!document.getElementById("account-problem").hidden`)
	tab.Screenshot("join-sign-in")
	tab.signIn("tab-owner", password)
	tab.start(t)

	const records = 1300
	instance := s.provision(customer, browsertest.BuildC(t, "pna/browser/testdata/primes.c"), nil, 2)
	job := s.submit(customer, instance, backend.BlockSpec{Input: upTo(records), Chunk: 25})
	_, output := s.finish(job)
	var primes []byte
	for n := range int64(records + 1) {
		if big.NewInt(n).ProbablyPrime(0) {
			primes = fmt.Appendln(primes, n)
		}
	}
	if !bytes.Equal(output, primes) {
		t.Errorf("the primes are %q, want %q", output, primes)
	}
	// Both are strangers to the customer, so each checks the other until it is trusted.
	testenv.Check(t, customer.Delete(t.Context(), job)) // which first credits all that there is
	earned, byPNA, spent := s.credit("tab-owner").Earned, s.credit("pna-owner").Earned, s.credit("customer").Spent
	if min(earned, byPNA) == 0 || max(earned, byPNA) > records || spent <= records || spent != earned+byPNA {
		t.Fatalf("for %d records the tab earned %d and the pna %d, and the customer spent %d", records, earned, byPNA, spent)
	}
	tasks := earned / 25
	tab.Wait(fmt.Sprintf(`document.getElementById("credit").innerText.replace(",", "") === "%d"`, earned))
	tab.Wait(fmt.Sprintf(`document.getElementById("done").innerText >= %d`, tasks)) // a lost lease may have run twice
	tab.Screenshot("join-credit")

	// With two boxes, a quorum of two needs the tab's clock, randomness and files to be the pna's.
	testenv.Check(t, customer.ReleaseInstance(t.Context(), instance.ID))
	instance = s.provision(customer, browsertest.BuildC(t, "pna/browser/testdata/calls.c"), browsertest.Pack(t, map[string]string{"a.txt": "data"}), 2)
	status, _ := s.finish(s.submit(customer, instance, backend.BlockSpec{Input: upTo(3), Quorum: 2, Args: []string{"{}"}}))
	eventually(t, "both boxes are paid", func() bool { return s.credit("customer").Spent == spent+2*3 })
	if byTab := s.credit("tab-owner").Earned; status.Done != 3 || byTab != earned+3 {
		t.Errorf("%d tasks had a quorum, and the tab earned %d by them", status.Done, byTab-earned)
	}
}

func TestAClosedTabsTasksAreDealtAgain(t *testing.T) {
	t.Parallel()
	noShards := func(config *daemon.Config) { config.Station.Controller.Shards = &box.Shards{} } // tabs are the centre's all the same
	s, browser := serve(t, join.Hosts, noShards), browsertest.Start(t)
	first := page{browser.Open(s.link)}
	first.await("account-title", "The operator's own tab")
	first.Screenshot("join-link")
	firstID := first.start(t)
	instance := s.provision(s.Client, browsertest.BuildGo(t, goGuest), nil, 1)
	second := s.open(browser) // it waits outside the instance
	if second.start(t) == firstID {
		t.Fatal("two tabs are one box")
	}
	job := s.submit(s.Client, instance, backend.BlockSpec{Input: upTo(8), Args: strings.Fields("sleep 500 + copy")})
	// On a slow machine the station may have swapped them.
	tabs := []page{first, second}
	eventually(t, "a tab has a task running and one fetched", func() bool {
		slices.Reverse(tabs)
		return browsertest.Eval[string](tabs[0].Tab, `document.getElementById("queued").textContent`) != ""
	})
	tabs[0].Close()

	status, output := s.finish(job)
	if string(output) != "1\n2\n3\n4\n5\n6\n7\n8\n" || status.Retried > 0 || status.Lost == 0 {
		t.Errorf("the job gave %q, with %+v", output, status.Progress)
	}
	eventually(t, "the operator has earned", func() bool { return s.credit(account.Operator).Earned == 8 })
}

func TestStopStartAndARestartedStation(t *testing.T) {
	t.Parallel()
	s := serve(t, join.Anyone)
	tab := s.open(browsertest.Start(t))
	tab.await("state", "Stopped")
	tab.Screenshot("join-stopped")
	id := tab.start(t)
	instance := s.provision(s.Client, browsertest.BuildGo(t, goGuest), nil, 1)
	job := s.submit(s.Client, instance, backend.BlockSpec{Input: upTo(3), Args: strings.Fields("sleep 3600000")})
	tab.await("state", "Computing")
	tab.await("queued", "up next")
	tab.Screenshot("join-computing")

	const phoneWidth = 360
	tab.Do(chromedp.EmulateViewport(phoneWidth, 740))
	_, err := chromedp.Call(tab.Context(), emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	testenv.Check(t, err)
	if width := browsertest.Eval[int](tab.Tab, "document.documentElement.scrollWidth"); width > phoneWidth {
		t.Errorf("the page is %d pixels wide on a phone of %d", width, phoneWidth)
	}
	tab.Screenshot("join-phone-dark")

	tab.Wait(`[...document.links].every(link => link.target === "_blank")`) // or Console would end the box
	tab.Do(chromedp.KeyEvent("\r"))                                         // Stop has taken the focus from Start
	tab.await("state", "Stopped")
	eventually(t, "the tab's leases are lost", func() bool {
		status, err := s.Status(t.Context(), job)
		return err == nil && status.Lost > 0 && status.Running == 0
	})
	testenv.Check(t, s.Cancel(t.Context(), job))

	tab.Do(chromedp.Reload())
	if again := tab.start(t); again != id {
		t.Errorf("the browser was box %v, and is now %v", id, again)
	}
	s.stop()
	tab.await("state", "Connecting")
	s.start()
	large := bytes.Repeat([]byte("0123456789abcdefghijklmnopqrstu"), 100_000) // it travels in pieces, both ways
	job = s.submit(s.Client, instance, backend.BlockSpec{Input: backend.Input{File: s.put(s.Client, large)}, Tasks: 2, Args: []string{"copy"}})
	if _, output := s.finish(job); !bytes.Equal(output, large) {
		t.Errorf("after the restart the tab gave %d bytes that are not its %d of input", len(output), len(large))
	}

	testenv.Check(t, s.Ban(t.Context(), id))
	tab.await("problem", "banned")
	tab.Screenshot("join-banned")
}

func TestATabOutlivesItsPassesAndStopsWithItsHost(t *testing.T) {
	t.Parallel()
	s := serve(t, join.Hosts, func(c *daemon.Config) { c.PassLifetime = 4 * time.Second })
	s.addAccount("host", account.Host)
	browser := browsertest.Start(t)
	tab := s.open(browser)
	tab.signIn("host", password)
	tab.start(t)
	instance := s.provision(s.Client, browsertest.BuildC(t, "pna/browser/testdata/primes.c"), nil, 1)
	tab.await("notes", "No connection") // the server has ended the first pass's
	s.finish(s.submit(s.Client, instance, backend.BlockSpec{Input: upTo(3)}))
	eventually(t, "the host has earned", func() bool { return s.credit("host").Earned == 3 })
	console := browser.Open(s.url + "/#/boxes") // it has the same session
	console.Wait(`document.querySelector(".stat").textContent.startsWith("Earned3")`)
	console.Close()

	testenv.Must(s.ChangeAccount(t.Context(), "host", account.Settings{Disabled: new(true)}))
	tab.await("state", "For hosts only")
	tab.Wait(`document.getElementById("stop").hidden && !document.getElementById("problem").hidden`)
	tab.await("account-title", "Sign in to start")
}

func TestThePageSaysWhenItIsNotSecure(t *testing.T) {
	t.Parallel()
	s := serve(t, join.Anyone)
	browser := browsertest.Start(t, chromedp.Flag("host-resolver-rules", "MAP station.test 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	tab := page{browser.Open(strings.Replace(s.url, "127.0.0.1", "station.test", 1) + join.Path)}
	tab.await("state", "needs HTTPS")
	tab.Screenshot("join-insecure")
	if !browsertest.Eval[bool](tab.Tab, `document.getElementById("start").disabled`) {
		t.Error("Start can be pressed")
	}
}
