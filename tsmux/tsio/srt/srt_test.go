package srt

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

const (
	passphrase = "&passphrase=SECRET+SECRET"
	// Long enough that a busy machine drops nothing as too late.
	options = "&latency=1000&pbkeylen=32" + passphrase
)

func freeAddress() string {
	conn := testenv.Must(net.ListenPacket("udp4", "127.0.0.1:0"))
	defer conn.Close()
	return conn.LocalAddr().String()
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return ctx
}

// send writes numbered packets, each with a mark, until the function that it returns is called.
func send(t *testing.T, address string, mark byte, warn func(error)) (stop func()) {
	out := testenv.Must(tsio.Create(address, warn))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer out.Close()
		for n := byte(0); ctx.Err() == nil; n++ {
			packet := append([]byte{tsmux.SyncByte, 1, 0, 0x10, mark, n}, make([]byte, tsmux.PacketSize-6)...)
			_, _ = out.Write(bytes.Repeat(packet, 7))
			time.Sleep(20 * time.Millisecond)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}

// expect reads until twenty datagrams with a mark have come in order.
func expect(t *testing.T, packets *tsmux.Reader, mark byte) {
	t.Helper()
	var last byte
	for run := 0; run < 20*7; {
		p, err := packets.Next()
		if err != nil {
			t.Fatalf("after %d packets of sender %d: %v", run, mark, err)
		}
		if run++; p[4] != mark || p[5]-last > 1 {
			run = 0
		}
		last = p[5]
	}
}

func listenerAndCaller() (listener, caller string) {
	at := freeAddress()
	return "srt://" + at + "?mode=listener", "srt://" + at + "?mode=caller"
}

func TestEitherSideMayRestart(t *testing.T) {
	t.Parallel()
	for _, senderListens := range []bool{false, true} {
		t.Run(fmt.Sprint("sender listens: ", senderListens), func(t *testing.T) {
			t.Parallel()
			from, to := listenerAndCaller()
			if senderListens {
				from, to = to, from
			}
			in := testenv.Must(tsio.Open(deadline(t), from+options))
			packets := tsmux.NewReader(in)
			stop := send(t, to+options, 1, nil)
			expect(t, packets, 1)
			stop()
			send(t, to+options, 2, nil)
			expect(t, packets, 2)
			in.Close()
			in = testenv.Must(tsio.Open(deadline(t), from+options))
			defer in.Close()
			expect(t, tsmux.NewReader(in), 2)
		})
	}
}

// The reference implementation relays between our sender and our receiver, in each role.
func TestThroughSRTLiveTransmit(t *testing.T) {
	t.Parallel()
	program := testenv.Program(t, "srt-live-transmit")
	for _, weListen := range []bool{false, true} {
		t.Run(fmt.Sprint("we listen: ", weListen), func(t *testing.T) {
			t.Parallel()
			source, to := listenerAndCaller()
			target, from := listenerAndCaller()
			if weListen {
				source, to, target, from = to, source, from, target
			}
			ctx := deadline(t)
			in := testenv.Must(tsio.Open(ctx, from+options))
			defer in.Close()
			send(t, to+options, 1, nil)
			relay := exec.CommandContext(ctx, program, "-q", source+options, target+options)
			testenv.Check(t, relay.Start())
			t.Cleanup(func() { _ = relay.Wait() })
			expect(t, tsmux.NewReader(in), 1)
		})
	}
}

func TestAWrongPassphraseIsNamedAndNotShown(t *testing.T) {
	t.Parallel()
	for wrong, want := range map[string]string{"&passphrase=SECRET-OTHER": "another passphrase", "": "only one side"} {
		to, from := listenerAndCaller()
		warnings := make(chan error, 10)
		send(t, to+passphrase, 1, func(err error) { warnings <- err })
		in := testenv.Must(tsio.Open(deadline(t), from+wrong))
		defer in.Close()
		_, err := io.ReadAll(in)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("want %q, got %v", want, err)
		}
		if both := fmt.Sprint(err, <-warnings); strings.Contains(both, "SECRET") || !strings.Contains(both, "turned away") {
			t.Error(both)
		}
	}
}

var badAddresses = map[string]string{
	"srt://127.0.0.1?passphrase=SECRETSECRET":          "HOST:PORT",
	"srt://127.0.0.1:9&passphrase=SECRETSECRET":        "HOST:PORT",
	"srt://127.0.0.1:9?passphrase=SECRET":              "10 to 80",
	"srt://127.0.0.1:9?passphrase=SECRETSECRET&SECRET": "%26",
	"srt://127.0.0.1:9?passphrase=SECRET%SECRET":       "%25",
	"srt://127.0.0.1:9?mode=rendezvous":                "caller or listener",
	"srt://127.0.0.1:9?latency=200000":                 "milliseconds",
	"srt://:9?mode=caller":                             "name the host",
}

func TestBadAddressesNameTheCause(t *testing.T) {
	for text, want := range badAddresses {
		if err := tsio.CheckOutput(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: want %q, got %v", text, want, err)
		}
	}
}

func FuzzAddress(f *testing.F) {
	for text := range badAddresses {
		f.Add(text)
	}
	f.Add("srt://:9?latency=1s&streamid=a&pbkeylen=24&pkt_size=188" + passphrase)
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := parseAddress(text); err == nil && a.config.Validate() != nil {
			t.Errorf("the library refuses it: %v", a.config.Validate())
		}
	})
}
