package srt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"time"

	gosrt "github.com/datarhei/gosrt"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	probeTimeout = time.Second
	longestPause = 5 * time.Minute
)

// caller connects to a listener. Each gosrt.Dial that fails may leave a goroutine and its buffers
// behind. So it dials only a listener that answers, and ever more rarely one that keeps refusing.
type caller struct {
	address
	failures int
}

func (c *caller) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	select {
	case <-time.After(min(time.Duration(c.failures)*time.Second, longestPause)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := c.probe(ctx); err != nil {
		c.failures = 0
		return nil, fmt.Errorf("no SRT listener answers: %w", err)
	}
	conn, err := gosrt.Dial("srt", c.hostPort, c.config)
	if err == nil {
		c.failures = 0
		return &connection{Conn: conn}, nil
	}
	c.failures++
	switch {
	case isRejection(err, gosrt.REJ_BADSECRET):
		err = tsio.RefusedError{Err: errors.New("the listener has another passphrase")}
	case isRejection(err, gosrt.REJ_UNSECURE):
		err = tsio.RefusedError{Err: errors.New("only one side has a passphrase")}
	case strings.Contains(err.Error(), "rejected"):
		err = errors.New("the listener refuses: it has another peer, or wants another streamid")
	}
	return nil, err
}

// isRejection reads the reason from the error's text, where the library has it in base 32.
func isRejection(err error, reason gosrt.RejectionReason) bool {
	return strings.HasSuffix(err.Error(), "REJECT ("+strconv.FormatUint(uint64(reason), 32)+")")
}

// probe sends the first message of a handshake, which a listener answers without keeping any state.
//
//	control:1=1 type:15=0 subtype:16 info:32 time:32 to_socket:32=0
//	version:32=4 encryption:16 extension:16=2 sequence:32 mtu:32 window:32
//	kind:32=1 from_socket:32 cookie:32 peer_address:128
func (c *caller) probe(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", c.hostPort)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	induction := field.Writer{}.U64(1 << 63).U64(0).U32(4).U32(2).U32(0).U32(c.config.MSS).U32(c.config.FC).
		U32(1).U32(1 + rand.Uint32N(1<<29)).U32(0).U64(0).U64(0)
	if _, err := conn.Write(induction); err != nil {
		return err
	}
	if err := conn.SetReadDeadline(time.Now().Add(probeTimeout)); err != nil {
		return err
	}
	_, err = conn.Read(make([]byte, gosrt.MAX_MSS_SIZE))
	return err
}

func (*caller) Close() error { return nil }
