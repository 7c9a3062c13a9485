package tv

import (
	"bytes"
	"errors"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func TestANameMayNotLeadToAPrivateAddress(t *testing.T) {
	b := testenv.Must(newBroadband([]string{"https://Apps.Example:443/path", "http://10.0.0.5:81"}))
	if got := strings.Join(b.origins(), " "); got != "http://10.0.0.5:81 https://apps.example" {
		t.Errorf("the origins are %s", got)
	}
	for address, want := range map[string]bool{
		"192.0.2.1": true, "10.0.0.5": true, "10.0.0.6": false, "127.0.0.1": false, "::1": false, "0.0.0.0": false, "169.254.0.1": false, "100.64.0.1": false,
	} {
		if err := b.checkAddress("apps.example", netip.MustParseAddr(address)); (err == nil) != want {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestParametersJoinTheEntry(t *testing.T) {
	for _, c := range [][3]string{
		{"a.html", "", "a.html"}, {"a?x=1", "?y=2#z", "a?x=1&y=2#z"}, {"a#old", "?y=2", "a?y=2#old"}, {"a?x=1#old", "#new", "a?x=1#new"},
	} {
		if got := withParameters(c[0], c[1]); got != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

// In each page, | marks the script's place.
var pages = map[string]string{
	"|<p>bare":                                       typeHTML,
	"<!DOCTYPE html>\r\n<HTML>\r\n|<BODY>":           typeHTML,
	"<!-- <head> --><html><head>|<script>1</script>": typeHTML,
	`<?xml version="1.0"?><html a=">">|<head/>`:      typeXHTML,
	"<?xml version='1.0'?><html><head>|<title>":      typeXHTML,
}

func TestTheScriptComesFirst(t *testing.T) {
	for marked, wantType := range pages {
		want := strings.Replace(marked, "|", `<script src="`+scriptPath+`"></script>`, 1)
		for _, saved := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
			page := testenv.Must(saved.NewEncoder().Bytes([]byte(strings.Replace(marked, "|", "", 1))))
			if kind, got := withScript(page, ""); string(got) != want || !strings.HasPrefix(kind, wantType) {
				t.Errorf("%q in %v: got %q as %s", marked, saved, got, kind)
			}
		}
	}
}

func FuzzPagesAndLocators(f *testing.F) {
	for page := range pages {
		f.Add([]byte(page), "1..3.b/a")
	}
	f.Fuzz(func(t *testing.T, page []byte, text string) {
		if _, got := withScript(page, ""); !bytes.Contains(got, []byte(scriptPath)) {
			t.Errorf("%q has no script", got)
		}
		if l, err := parseLocator(text); err == nil && len(l.service) != 3 {
			t.Errorf("%q names the service %v", text, l.service)
		}
	})
}

func serviceOnAir(id uint16, app carousel.Application, files ...carousel.File) (*carousel.Sender, *tsmux.Mux) {
	config := carousel.Config{Profile: carousel.HbbTV, NoCompression: true, Applications: []carousel.Application{app}}
	config.PlaceAt(tsmux.PID(0x200 * id))
	sender := testenv.Must(carousel.NewSender(config, files))
	return sender, testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{ServiceID: id, PMTPID: tsmux.PID(0x30 + id)}))
}

// feedUntil gives a reception packets until something holds, and counts them.
func feedUntil(t *testing.T, r *reception, holds func() bool, streams ...*tsmux.Mux) (packets int) {
	t.Helper()
	for p := new(tsmux.Packet); !holds(); packets++ {
		if packets > 20_000 {
			t.Fatal("the stream does not bring it")
		}
		streams[packets%len(streams)].Next(p)
		if p.PID() != tsmux.PIDPAT || len(streams) == 1 {
			r.feed(p)
		}
	}
	return packets
}

func TestAReadWaitsForTheStream(t *testing.T) {
	const size = 100_000
	version := func(letter string) carousel.File {
		return carousel.File{Path: "dir/big", Data: bytes.Repeat([]byte(letter), size)}
	}
	sender, stream := serviceOnAir(1, carousel.Application{}, version("a"))
	r := newReception(0)
	reads := func(name string, want error) func() bool {
		return func() bool { _, err := r.read(locator{tag: 11, path: name}); return errors.Is(err, want) }
	}
	feedUntil(t, r, reads("absent", errNotYet), stream)
	for _, letter := range []string{"a", "b"} {
		testenv.Must(sender.Update([]carousel.File{version(letter)}))
		feedUntil(t, r, reads("dir/big", errNotYet), stream)
		if packets := feedUntil(t, r, reads("dir/big", nil), stream); packets < size/tsmux.PacketSize {
			t.Errorf("%d bytes came in %d packets", size, packets)
		}
		if got := testenv.Must(r.read(locator{tag: 11, path: "/dir/../dir/big"})); !bytes.Equal(got.data, version(letter).Data) {
			t.Errorf("version %s is not read", letter)
		}
	}
	if _, err := r.read(locator{tag: 11, path: "absent"}); err == nil || errors.Is(err, errNotYet) {
		t.Errorf("an absent file gives %v", err)
	}
}

func TestAChangeOfChannel(t *testing.T) {
	_, first := serviceOnAir(1, carousel.Application{Name: "first"}, carousel.File{Path: "one"})
	_, second := serviceOnAir(2, carousel.Application{Name: "second"}, carousel.File{Path: "two"})
	r := newReception(2)
	pat := tsmux.PAT{Programs: []tsmux.Program{{Number: 1, PID: 0x31}, {Number: 2, PID: 0x32}}}
	r.handleSection(tsmux.PIDPAT, testenv.Must(pat.Sections())[0])
	for _, want := range [][2]string{{"second", "two"}, {"first", "one"}, {"second", "two"}} {
		feedUntil(t, r, func() bool {
			root, _ := r.read(locator{tag: 11})
			return r.terminal.Running().Name == want[0] && string(root.data) == want[1]
		}, first, second)
		r.zap(1)
		if run := r.terminal.Running(); run.Number != 0 {
			t.Errorf("%s runs on", run.Name)
		}
	}
}
