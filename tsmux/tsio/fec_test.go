package tsio

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
)

// protectedDatagram is one of the three streams' datagrams, by its port's offset.
type protectedDatagram struct {
	port uint16
	data []byte
}

// decode returns the payloads that a receiver gets if it loses the media datagrams that lost picks.
func decode(m fecMatrix, sent []protectedDatagram, lost func(n int) bool) (got []byte) {
	r, now, n := reorderer{fec: newFECDecoder(m)}, time.Unix(1, 0), 0
	for _, d := range append(sent, protectedDatagram{}) {
		now = now.Add(10 * time.Millisecond)
		switch payload, ok := rtpPayload(d.data); {
		case d.data == nil:
			now = now.Add(fecSilence)
		case d.port != 0:
			r.admitFEC(bytes.Clone(d.data), now)
		case ok:
			if !lost(n) && r.admit(d.data, payload, now) {
				got = append(got, payload...)
			}
			n++
		}
		for payload := r.release(now); payload != nil; payload = r.release(now) {
			got = append(got, payload...)
		}
	}
	return got
}

func protect(m fecMatrix, media [][]byte) (sent []protectedDatagram, payloads [][]byte) {
	encoder := newFECEncoder(m, func(port uint16, data []byte) { sent = append(sent, protectedDatagram{port, data}) })
	for _, datagram := range media {
		sent, payloads = append(sent, protectedDatagram{0, datagram}), append(payloads, datagram[rtpHeaderSize:])
		encoder.add(datagram)
	}
	encoder.flush()
	return sent, payloads
}

func TestFECRepairsWhatItsMatrixCan(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var media [][]byte
	for i := range 2000 {
		payload := make([]byte, 1+i%7*20)
		_, _ = random.Read(payload)
		media = append(media, append(numbered(uint16(65000+i), byte(i/10)), payload...))
	}
	for name, c := range map[string]struct {
		matrix  fecMatrix
		lost    func(n int) bool
		missing []int
	}{
		"a burst of one row":   {fecMatrix{10, 10}, func(n int) bool { return n%200 >= 35 && n%200 < 45 }, nil},
		"columns alone":        {fecMatrix{2, 4}, func(n int) bool { return n%16 == 3 }, nil},
		"rows, then columns":   {fecMatrix{5, 4}, func(n int) bool { return slices.Contains([]int{1, 2, 7, 8, 13}, n%20) }, nil},
		"a square is too much": {fecMatrix{5, 4}, func(n int) bool { return slices.Contains([]int{21, 22, 26, 27, 50}, n) }, []int{21, 22, 26, 27}},
	} {
		sent, want := protect(c.matrix, media)
		for _, n := range c.missing {
			want[n] = nil
		}
		if got := decode(c.matrix, sent, c.lost); !bytes.Equal(got, slices.Concat(want...)) {
			t.Errorf("%s: got %d bytes, want %d", name, len(got), len(slices.Concat(want...)))
		}
	}
}

func TestFECThatIsReadBeforeItsMediaCounts(t *testing.T) {
	sent, want := protect(fecMatrix{5, 4}, counted(30000, 0, 40))
	slices.SortStableFunc(sent, func(a, b protectedDatagram) int { return int(b.port) - int(a.port) })
	if got := decode(fecMatrix{5, 4}, sent, func(n int) bool { return n >= 22 && n <= 27 }); !bytes.Equal(got, slices.Concat(want...)) {
		t.Errorf("got %X", got)
	}
}

// bindThree returns sockets at a port, and two and four above it.
func bindThree(t *testing.T) (port int, conns []net.PacketConn) {
	for len(conns) < 3 {
		if len(conns) == 0 {
			port = freePort() &^ 1
		}
		conn, err := net.ListenPacket("udp4", fmt.Sprint("127.0.0.1:", port+2*len(conns)))
		if err != nil {
			conns = nil
			continue
		}
		t.Cleanup(func() { conn.Close() })
		conns = append(conns, conn)
	}
	return port, conns
}

// waiting returns the datagrams that a socket holds.
func waiting(conn net.PacketConn) (datagrams [][]byte) {
	testenv.Must(conn.WriteTo(nil, conn.LocalAddr()))
	for {
		b := make([]byte, 2000)
		n := testenv.Must(conn.(*net.UDPConn).Read(b))
		if n == 0 {
			return datagrams
		}
		datagrams = append(datagrams, b[:n])
	}
}

// ffmpeg has no decoder, so what we send is compared with what it sends for the same datagrams.
func TestFECAgreesWithFFmpeg(t *testing.T) {
	ffmpeg := testenv.Program(t, "ffmpeg")
	port, conns := bindThree(t)
	if out, err := exec.CommandContext(t.Context(), ffmpeg, "-v", "error", "-f", "lavfi", "-i", "anoisesrc=d=3:seed=1", "-c:a", "mp2", "-b:a", "192k",
		"-f", "rtp_mpegts", "-fec", "prompeg=l=5:d=4", fmt.Sprint("rtp://127.0.0.1:", port)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	media, theirs := waiting(conns[0]), map[uint16][][]byte{columnPortOffset: waiting(conns[1]), rowPortOffset: waiting(conns[2])}
	if len(media) < 45 || len(theirs[columnPortOffset]) < 5 || len(theirs[rowPortOffset]) < 8 {
		t.Fatalf("ffmpeg sent %d datagrams, %d columns and %d rows", len(media), len(theirs[columnPortOffset]), len(theirs[rowPortOffset]))
	}
	ours, payloads := protect(fecMatrix{5, 4}, media)
	var mixed []protectedDatagram
	for _, d := range ours {
		if d.port != 0 {
			if len(theirs[d.port]) == 0 {
				continue
			}
			their := theirs[d.port][0]
			if !bytes.Equal(their[:2], d.data[:2]) || !bytes.Equal(their[8:], d.data[8:]) {
				t.Errorf("on port +%d ffmpeg has %X, and we have %X", d.port, their[:fecHeaderSize], d.data[:fecHeaderSize])
			}
			d.data, theirs[d.port] = their, theirs[d.port][1:]
		}
		mixed = append(mixed, d)
	}
	if got := decode(fecMatrix{5, 4}, mixed, func(n int) bool { return n >= 6 && n <= 11 || n == 33 }); !bytes.Equal(got, slices.Concat(payloads...)) {
		t.Error("ffmpeg's FEC did not repair the stream")
	}
}

func TestFECCrossesALossyLoopback(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	relayPort, relay := bindThree(t)
	port, reserved := bindThree(t)
	for _, conn := range reserved {
		conn.Close()
	}
	in := testenv.Must(Open(ctx, fmt.Sprintf("rtp://127.0.0.1:%d?fec=5x4", port)))
	defer in.Close()
	want := packets(40)
	sendTo(fmt.Sprintf("rtp://127.0.0.1:%d?fec=5x4&pkt_size=188", relayPort), want)
	for i, conn := range relay {
		for n, datagram := range waiting(conn) {
			if i > 0 || n < 22 || n > 27 {
				testenv.Must(conn.WriteTo(datagram, reserved[i].LocalAddr()))
			}
		}
	}
	if got := testenv.Must(io.ReadAll(io.LimitReader(in, int64(len(want))))); !bytes.Equal(got, want) {
		t.Errorf("got %d bytes of %d, or others", len(got), len(want))
	}
}

func FuzzFEC(f *testing.F) {
	sent, _ := protect(fecMatrix{4, 4}, counted(0, 0, 20))
	f.Add(sent[4].data, uint16(2))
	f.Fuzz(func(t *testing.T, fec []byte, lost uint16) {
		mixed := slices.Insert(slices.Clone(sent), 4, protectedDatagram{rowPortOffset, append([]byte{}, fec...)})
		if got := decode(fecMatrix{4, 4}, mixed, func(n int) bool { return n == int(lost) }); len(got) < 2*19 {
			t.Errorf("an FEC datagram cost media: %X", got)
		}
	})
}
