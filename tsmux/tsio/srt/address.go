package srt

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	gosrt "github.com/datarhei/gosrt"

	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	maxLatency = time.Minute
	// As in the reference implementation.
	peerIdleTimeout = 5 * time.Second
)

type address struct {
	hostPort   string
	listens    bool
	maxPayload int
	config     gosrt.Config
}

// parseAddress quotes nothing in its errors, since any part may be a misplaced passphrase.
func parseAddress(text string) (address, error) {
	_, rest, _ := strings.Cut(text, "://")
	rest, query, _ := strings.Cut(rest, "?")
	a := address{hostPort: strings.TrimSuffix(rest, "/"), config: gosrt.DefaultConfig()}
	a.config.PeerIdleTimeout = peerIdleTimeout
	host, digits, _ := net.SplitHostPort(a.hostPort)
	if port, err := strconv.ParseUint(digits, 10, 16); err != nil || port == 0 || strings.ContainsAny(host, "@=") {
		return a, errors.New("want srt://HOST:PORT?OPTION=VALUE&…, with a port from 1 to 65535")
	}
	a.listens = host == ""
	for option := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, escaped, _ := strings.Cut(option, "=")
		// A plus sign stays one, as it does for srt-live-transmit.
		value, err := url.PathUnescape(escaped)
		if err != nil {
			return a, errors.New("an option has a stray percent sign: write it as %25")
		}
		if err := a.setOption(name, value); err != nil {
			return a, err
		}
	}
	if !a.listens && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return a, errors.New("name the host to call, or add mode=listener")
	}
	return a, nil
}

func (a *address) setOption(name, value string) (err error) {
	switch name {
	case "mode":
		a.listens = value == "listener"
		if !a.listens && value != "caller" {
			return errors.New("mode is caller or listener")
		}
	case "passphrase":
		a.config.Passphrase = value
		if len(value) < gosrt.MIN_PASSPHRASE_SIZE || len(value) > gosrt.MAX_PASSPHRASE_SIZE {
			return errors.New("a passphrase has 10 to 80 bytes, with & written as %26")
		}
	case "pbkeylen":
		a.config.PBKeylen, _ = strconv.Atoi(value)
		if value != "16" && value != "24" && value != "32" {
			return errors.New("pbkeylen is 16, 24 or 32")
		}
	case "latency":
		latency, err := time.ParseDuration(value)
		if err != nil {
			latency, err = time.ParseDuration(value + "ms")
		}
		if err != nil || latency < 0 || latency > maxLatency {
			return errors.New("latency is 0 to 60000 milliseconds, where ffmpeg counts microseconds")
		}
		a.config.PeerLatency, a.config.ReceiverLatency = latency, latency
	case "streamid":
		a.config.StreamId = value
		if len(value) > gosrt.MAX_STREAMID_SIZE {
			return errors.New("streamid has at most 512 bytes")
		}
	case "pkt_size":
		a.maxPayload, err = tsio.ParsePacketSize(value)
	default:
		return errors.New("an option is unknown: they are mode, passphrase, pbkeylen, latency, streamid and pkt_size, and & in a value is written as %26")
	}
	return err
}
