package tsio

import (
	"slices"
	"strings"
)

const hidden = "xxxxx"

// Only these options are shown, so that a misspelt passphrase or a server's own token is hidden too.
var publicOptions = strings.Fields(`iface ttl fec pkt_size mode latency pbkeylen
	src fe freq pol ro msys mtype plts sr bw tmode gi plp specinv pids`)

// Redact returns an address without its passphrase, password and tokens. Use it wherever
// an address is shown. The errors and warnings of this package have been through it.
func Redact(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		if before, _, found := strings.Cut(address, "passphrase="); found { // a mistyped URL
			return before + "passphrase=" + hidden
		}
		return address
	}
	place, query, hasQuery := strings.Cut(rest, "?")
	_, port, _ := strings.Cut(place[strings.LastIndex(place, "]")+1:], ":")
	port, _, _ = strings.Cut(port, "/")
	switch at := strings.LastIndex(place, "@"); {
	case strings.Contains(place, "="):
		// Options that lack their question mark, or a password with this sign.
		if at < 0 || !isHTTP(address) {
			return scheme + "://" + place[:strings.Index(place, "=")+1] + hidden
		}
		place = hidden + place[at:]
	case at >= 0 && !isDatagram(address):
		place = hidden + place[at:]
	case at < 0 && strings.Contains(query, "@") && strings.Trim(port, "0123456789") != "":
		// The question mark is part of a password.
		return scheme + "://" + hidden
	}
	if hasQuery {
		place += "?" + redactOptions(query)
	}
	return scheme + "://" + place
}

func redactOptions(query string) string {
	var shown []string
	afterSecret := false // what follows may be the rest of a secret that has an ampersand
	for option := range strings.SplitSeq(query, "&") {
		name, value, hasValue := strings.Cut(option, "=")
		switch {
		case slices.Contains(publicOptions, name) && !strings.Contains(value, "="):
			shown = append(shown, option)
		case afterSecret || option == "":
		case hasValue:
			shown, afterSecret = append(shown, name+"="+hidden), true
		default:
			shown, afterSecret = append(shown, hidden), true
		}
	}
	return strings.Join(shown, "&")
}
