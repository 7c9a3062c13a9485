package tsio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func clockOnly(rate int64) *tsmux.Mux {
	return testenv.Must(tsmux.NewMux(tsmux.MuxConfig{Rate: rate, PCRPID: 0x100}))
}

func packets(n int) []byte {
	return testenv.Must(io.ReadAll(io.LimitReader(clockOnly(1e6), int64(n)*tsmux.PacketSize)))
}

func freePort() int {
	conn := testenv.Must(net.ListenPacket("udp4", "127.0.0.1:0"))
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).Port
}

func sendTo(address string, stream []byte) {
	out := testenv.Must(Create(address, nil))
	defer out.Close()
	testenv.Must(out.Write(stream))
}

func TestStreamsCrossTheLoopback(t *testing.T) {
	for name, c := range map[string]struct {
		to, from, unwanted string
		linux              bool
	}{
		"udp":          {to: "udp://127.0.0.1:%d?ttl=1", from: "udp://127.0.0.1:%d"},
		"rtp":          {to: "rtp://127.0.0.1:%d", from: "rtp://@127.0.0.1:%d"},
		"rtp read raw": {to: "rtp://127.0.0.1:%d", from: "UDP://127.0.0.1:%d"},
		"multicast": {
			linux: true, to: "udp://239.255.77.1:%d?iface=lo&ttl=1", from: "udp://239.255.77.1:%d?iface=127.0.0.1",
			unwanted: "udp://239.255.77.2:%d?iface=lo",
		},
		"one source": {
			linux: true, to: "rtp://127.0.0.1@232.255.77.1:%d?iface=lo", from: "rtp://127.0.0.1@232.255.77.1:%d?iface=lo",
			unwanted: "rtp://127.0.0.2@232.255.77.1:%d?iface=lo",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.linux && runtime.GOOS != "linux" {
				t.Skip("needs Linux's loopback interface")
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			port := freePort()
			in := testenv.Must(Open(ctx, fmt.Sprintf(c.from, port)))
			defer in.Close()
			if c.unwanted != "" {
				neighbour := testenv.Must(Open(ctx, fmt.Sprintf(c.unwanted, port)))
				defer neighbour.Close()
				sendTo(fmt.Sprintf(c.unwanted, port), bytes.Repeat([]byte{tsmux.SyncByte}, tsmux.PacketSize))
			}
			want := packets(30)
			sendTo(fmt.Sprintf(c.to, port), want)
			got := make([]byte, len(want))
			if _, err := io.ReadFull(in, got); err != nil || !bytes.Equal(got, want) {
				t.Errorf("the stream differs: %v", err)
			}
		})
	}
}

func TestRTPDatagrams(t *testing.T) {
	conn := testenv.Must(net.ListenPacket("udp4", "127.0.0.1:0"))
	defer conn.Close()
	sendTo("rtp://"+conn.LocalAddr().String(), packets(10))
	first, second := make([]byte, 2000), make([]byte, 2000)
	first, second = first[:testenv.Must(conn.(*net.UDPConn).Read(first))], second[:testenv.Must(conn.(*net.UDPConn).Read(second))]
	step := binary.BigEndian.Uint16(second[2:]) - binary.BigEndian.Uint16(first[2:])
	if len(first) != 12+1316 || len(second) != 12+564 || first[0] != 0x80 || first[1] != 33 || step != 1 {
		t.Errorf("headers %X and %X, sizes %d and %d", first[:12], second[:12], len(first), len(second))
	}
}

func TestPacketSizeBoundsDatagrams(t *testing.T) {
	for _, c := range []struct{ write, limit, want int }{
		{1316, 0, 1316}, {1428, 0, 1428}, {1316, 1316, 1316}, {1316, 1328, 1316}, {1316, 188, 188}, {1316, 1000, 940},
		{1428, 1316, 1224}, {188 * 100, 0, 1316}, {188 * 100, 65000, 1316}, {204 * 100, 0, 1428}, {204, 188, 204},
	} {
		if got := datagramSize(make([]byte, c.write), c.limit); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestBadAddressesNameTheCause(t *testing.T) {
	for address, want := range map[string]string{
		"rist://127.0.0.1:1234":               "udp://HOST:PORT",
		"srt://127.0.0.1:1234":                "this program has no SRT",
		"http://127.0.0.1:1234":               "input only",
		"udp://127.0.0.1:1234?pkt_size=100":   "188 to 65535",
		"udp://127.0.0.1:1234?fec=5x4":        "use rtp://",
		"rtp://127.0.0.1:1234?fec=20x20":      "at most 100",
		"rtp://127.0.0.1:65534?fec=5x4":       "lower port",
		"udp://127.0.0.1":                     "want HOST:PORT",
		"udp://127.0.0.1:0":                   "1 to 65535",
		"udp://127.0.0.1:1234?ttl=0":          "1 to 255",
		"udp://127.0.0.1:1234?fifo_size=1316": "iface, ttl",
		"udp://127.0.0.1:1234?iface=nonesuch": "this machine has",
		"udp://:1234":                         "name the host",
	} {
		if _, err := Create(address, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", address, want, err)
		}
	}
}

func TestASilentInputEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	in := testenv.Must(Open(ctx, fmt.Sprintf("udp://127.0.0.1:%d", freePort())))
	time.AfterFunc(time.Millisecond, cancel)
	if _, err := in.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}

func TestAFeedWaitsForItsReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := packets(3000)
		source := bytes.NewReader(want)
		in := &Input{ctx: t.Context(), background: startBackgroundReader(t.Context(), 1000, false, func() (io.ReadCloser, error) { return io.NopCloser(source), nil })}
		if synctest.Wait(); source.Len() != len(want)-maxDatagram {
			t.Errorf("%d bytes were read ahead", len(want)-source.Len())
		}
		if !bytes.Equal(testenv.Must(io.ReadAll(in)), want) {
			t.Error("the stream differs")
		}
	})
}

type writerFunc func([]byte)

func (f writerFunc) Write(b []byte) (int, error) {
	f(b)
	return len(b), nil
}

func TestPlayNeitherDriftsNorFloods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rate = 1_000_003
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		start, sent := time.Now(), 0
		err := Play(ctx, writerFunc(func(b []byte) {
			due := time.Duration(float64(sent) * 7 * tsmux.PacketBits / rate * 1e9)
			if sent == 1001 {
				start = time.Now().Add(-due)
			}
			if late := time.Since(start) - due; len(b) != 1316 || late.Abs() > time.Microsecond {
				t.Fatalf("write %d has %d bytes and is %v late", sent, len(b), late)
			}
			if sent++; sent == 1001 {
				time.Sleep(time.Minute)
			}
			time.Sleep(3 * time.Millisecond)
		}), clockOnly(rate))
		if want := 540 * rate / 7 / tsmux.PacketBits; err != nil || sent < want || sent > want+3 {
			t.Errorf("%d datagrams, want %d: %v", sent, want, err)
		}
	})
}

func TestTuneLoopsAFileInRealTime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "recording.ts")
	if err := os.WriteFile(path, packets(200), 0o666); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		tuner := testenv.Must(Tune(ctx, path, TuneConfig{Loop: true}))
		defer tuner.Close()
		if bits := 8 * testenv.Must(io.Copy(io.Discard, tuner)); bits < 3_990_000 || bits > 4_020_000 {
			t.Errorf("%d bits in 4 s at 1 Mbit/s", bits)
		}
	})
}
