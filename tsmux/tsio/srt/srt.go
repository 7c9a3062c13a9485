// Package srt adds SRT to package tsio, for input and output. Import it for that effect:
//
//	import _ "github.com/oddci/oddci/tsmux/tsio/srt"
//
// Its addresses are
//
//	srt://HOST:PORT[?mode=caller|listener&passphrase=…&pbkeylen=N&latency=MILLISECONDS&streamid=…&pkt_size=N]
//
// An address without a host listens. A listener serves one peer at a time.
package srt

import (
	"sync/atomic"
	"time"

	gosrt "github.com/datarhei/gosrt"

	"github.com/oddci/oddci/tsmux/tsio"
)

func init() { tsio.Register("srt", open) }

func open(text string) (tsio.Link, error) {
	a, err := parseAddress(text)
	switch {
	case err != nil:
		return nil, err
	case a.listens:
		return listen(a)
	}
	return &caller{address: a}, nil
}

func (a address) MaxPayload() int { return a.maxPayload }

// connection is closed only once the peer has had time to play what was sent, since
// a receiver drops what it still holds.
type connection struct {
	gosrt.Conn
	sending atomic.Bool
	onClose func() // may be nil
}

func (c *connection) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	c.sending.Store(err == nil)
	return n, err
}

func (c *connection) Close() error {
	const margin, longest = 200 * time.Millisecond, 5 * time.Second
	if c.sending.Load() {
		var stats gosrt.Statistics
		c.Stats(&stats)
		time.Sleep(min(time.Duration(stats.Instantaneous.MsSendTsbPdDelay)*time.Millisecond+margin, longest))
	}
	if c.onClose != nil {
		defer c.onClose()
	}
	return c.Conn.Close()
}
