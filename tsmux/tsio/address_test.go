package tsio

import (
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
)

var addresses = map[string]networkAddress{
	"udp://239.1.1.1:1234":                            {host: "239.1.1.1", port: 1234},
	"rtp://h:5000?fec=10X5&pkt_size=1316":             {rtp: true, host: "h", port: 5000, maxPayload: 1316, fec: fecMatrix{10, 5}},
	"UDP://@:1234/":                                   {port: 1234},
	"rtp://10.0.0.1@232.1.1.1:5004?iface=eth1&ttl=16": {rtp: true, source: "10.0.0.1", host: "232.1.1.1", port: 5004, iface: "eth1", ttl: 16},
	"udp://[fd00::1]@[ff3e::1]:65535":                 {source: "fd00::1", host: "ff3e::1", port: 65535},
}

func TestAddresses(t *testing.T) {
	for text, want := range addresses {
		if got, err := parseAddress(text); err != nil || got != want {
			t.Errorf("%s is %+v (%v), want %+v", text, got, err, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for address, want := range map[string]string{
		"a?b=c.ts": "a?b=c.ts",
		"rtp://10.0.0.1@232.1.1.1:5004?iface=eth1&fec=5x4":    "rtp://10.0.0.1@232.1.1.1:5004?iface=eth1&fec=5x4",
		"srt://h:1?mode=listener&passphrase=SECRET&latency=9": "srt://h:1?mode=listener&passphrase=xxxxx&latency=9",
		"srt://h:1?passphase=SEC@RET&SECRET=1&SECRET":         "srt://h:1?passphase=xxxxx",
		"srt://h:1?mode=caller;passphrase=SECRET":             "srt://h:1?mode=xxxxx",
		"srt://h:1&passphrase=SEC@RET":                        "srt://h:1&passphrase=xxxxx",
		"srt:/h:1?passphrase=SECRET":                          "srt:/h:1?passphrase=xxxxx",
		"srt://h:1?SECRET":                                    "srt://h:1?xxxxx",
		"http://me:SEC@RE/T=@h:9981/stream?auth=SECRET":       "http://xxxxx@h:9981/stream?auth=xxxxx",
		"http://me:SEC?RET@h/":                                "http://xxxxx",
		"http://h/?freq=1&msys=dvbs&pids=0,16":                "http://h/?freq=1&msys=dvbs&pids=0,16",
	} {
		if got := Redact(address); got != want || Redact(got) != got {
			t.Errorf("%s is shown as %s, want %s", address, got, want)
		}
		if !strings.Contains(address, "SEC") {
			continue
		}
		if _, err := parseAddress(strings.Replace(address, "srt:", "udp:", 1)); err == nil || strings.Contains(err.Error(), "SEC") || strings.Contains(err.Error(), "RET") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

// What is accepted means the same when it is written out plainly.
func FuzzAddress(f *testing.F) {
	for text := range addresses {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseAddress(text)
		if err != nil {
			return
		}
		scheme, options := map[bool]string{false: "udp", true: "rtp"}[a.rtp], url.Values{}
		if a.iface != "" {
			options.Set("iface", a.iface)
		}
		if a.ttl != 0 {
			options.Set("ttl", fmt.Sprint(a.ttl))
		}
		if a.maxPayload != 0 {
			options.Set("pkt_size", fmt.Sprint(a.maxPayload))
		}
		if a.fec.columns != 0 {
			options.Set("fec", fmt.Sprintf("%dx%d", a.fec.columns, a.fec.rows))
		}
		plain := fmt.Sprintf("%s://%s@%s?%s", scheme, a.source, net.JoinHostPort(a.host, fmt.Sprint(a.port)), options.Encode())
		if again, err := parseAddress(plain); err != nil || again != a || a.port == 0 {
			t.Errorf("%+v, written as %q, is %+v (%v)", a, plain, again, err)
		}
	})
}
