package tsio

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/internal/testenv"
)

func overIPv4(port uint16, payload []byte) []byte {
	w := field.Writer{0x46, 0}.U16(uint16(32+len(payload))).U32(0).U8(1, 17, 0, 0, 10, 0, 0, 1, 239, 1, 1, 1).U32(0)
	return w.U16(1).U16(port).U16(uint16(8 + len(payload))).U16(0).U8(payload...)
}

func overIPv6(port uint16, payload []byte) []byte {
	w := field.Writer{0x60, 0, 0, 0}.U16(uint16(8+len(payload))).U8(17, 1).U64(0).U64(1).U64(0).U64(1)
	return w.U16(1).U16(port).U16(uint16(8 + len(payload))).U16(0).U8(payload...)
}

// capture returns a big-endian pcap file, whose frames have a header and a check sequence.
func capture(link uint32, header []byte, ipPackets ...[]byte) []byte {
	w := field.Writer{}.U32(0xA1B23C4D).U16(2).U16(4).U64(0).U32(65535).U32(link)
	for _, packet := range ipPackets {
		frame := slices.Concat(header, packet, []byte{1, 2, 3, 4})
		w = w.U64(0).U32(uint32(len(frame))).Bytes32(frame)
	}
	return w
}

// busyCapture has other traffic, a second stream, and RTP out of order with a gap near the end.
func busyCapture(link uint32, header []byte, over func(uint16, []byte) []byte) (file, stream []byte) {
	stream = packets(8)
	rtp := func(sequence uint16, part int) []byte {
		return over(5000, append(numbered(sequence, 0), stream[part*376:][:376]...))
	}
	return capture(link, header, over(53, []byte("Go away")), rtp(1, 0), over(6000, packets(7)), rtp(3, 2), rtp(2, 1), rtp(2, 1), rtp(5, 3)), stream
}

func save(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "capture")
	testenv.Check(t, os.WriteFile(path, content, 0o666))
	return path
}

func expectStream(t *testing.T, path string, want []byte) {
	t.Helper()
	var log bytes.Buffer
	in := testenv.Must(Open(zerolog.New(&log).WithContext(t.Context()), path))
	defer in.Close()
	for _, from := range []int64{0, 200} {
		testenv.Must(in.Seek(from, io.SeekStart))
		if got := testenv.Must(io.ReadAll(in)); !bytes.Equal(got, want[from:]) {
			t.Errorf("from %d: got %d bytes, want %d", from, len(got), len(want[from:]))
		}
	}
	if strings.Count(log.String(), ":6000") != 1 {
		t.Errorf("the second stream is not named once: %s", &log)
	}
}

func TestCapturesOfEachLinkType(t *testing.T) {
	for link, header := range map[uint32][]byte{
		0: {2, 0, 0, 0}, 1: append(make([]byte, 12), 0x81, 0, 0, 7, 8, 0), 101: nil,
		113: append(make([]byte, 14), 8, 0), 276: append([]byte{8, 0}, make([]byte, 18)...),
	} {
		for _, over := range []func(uint16, []byte) []byte{overIPv4, overIPv6} {
			file, want := busyCapture(link, header, over)
			expectStream(t, save(t, append(file, 0, 0, 0)), want)
		}
	}
}

func TestCapturesAsWiresharkSavesThem(t *testing.T) {
	editcap := testenv.Program(t, "editcap")
	file, want := busyCapture(101, nil, overIPv4)
	for _, format := range []string{"pcap", "nsecpcap", "pcapng"} {
		converted := filepath.Join(t.TempDir(), format)
		testenv.Must(exec.Command(editcap, "-F", format, save(t, file), converted).Output())
		expectStream(t, converted, want)
	}
}

func TestACaptureComesThroughAPipe(t *testing.T) {
	file, want := busyCapture(101, nil, overIPv4)
	r, w, err := os.Pipe()
	testenv.Check(t, err)
	defer r.Close()
	go func() {
		_, _ = w.Write(file)
		w.Close()
	}()
	if got := testenv.Must(io.ReadAll(&sniffedPipe{ctx: t.Context(), File: r})); !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func TestUselessCapturesNameTheCause(t *testing.T) {
	for want, file := range map[string][]byte{
		"no transport stream": capture(101, nil, overIPv4(53, []byte("name"))),
		"tcpdump -s 0":        capture(101, nil, overIPv4(5000, packets(7))[:96]),
		"damaged":             append(capture(101, nil), bytes.Repeat([]byte{0xFF}, 16)...),
	} {
		if _, err := io.ReadAll(newCaptureReader(bytes.NewReader(file), new(zerolog.Nop()))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzCapture(f *testing.F) {
	file, _ := busyCapture(101, nil, overIPv4)
	f.Add(file)
	frame := overIPv4(1, packets(1))
	f.Add([]byte(field.Writer{}.U32(0x0A0D0D0A).U32(16).U32(0x1A2B3C4D).U32(16).U32(1).U32(16).U32(101 << 16).U32(16).
		U32(6).U32(uint32(32 + len(frame))).U32(0).U64(0).U32(uint32(len(frame))).Bytes32(frame).U32(0)))
	f.Fuzz(func(t *testing.T, file []byte) {
		if stream, _ := io.ReadAll(newCaptureReader(bytes.NewReader(file), new(zerolog.Nop()))); len(stream) > len(file) {
			t.Errorf("%d bytes came of %d", len(stream), len(file))
		}
	})
}
