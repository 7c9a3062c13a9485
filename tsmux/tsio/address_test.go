package tsio

import (
	"fmt"
	"net"
	"net/url"
	"testing"
)

var addresses = map[string]networkAddress{
	"udp://239.1.1.1:1234": {host: "239.1.1.1", port: 1234},
	"UDP://@:1234/":        {port: 1234},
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
		plain := fmt.Sprintf("%s://%s@%s?%s", scheme, a.source, net.JoinHostPort(a.host, fmt.Sprint(a.port)), options.Encode())
		if again, err := parseAddress(plain); err != nil || again != a || a.port == 0 {
			t.Errorf("%+v, written as %q, is %+v (%v)", a, plain, again, err)
		}
	})
}
