package tsmux_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func TestReaderFindsPacketsAmongJunk(t *testing.T) {
	clean := record(newChannel(tvPMT()).Mux, 100*time.Millisecond)
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 2))
		size := []int{188, 192, 204}[seed%3]
		framed := reframe(clean, size, func(_ int, _ *tsmux.Packet, b []byte) { copy(b, randomBytes(random, len(b))) })
		junk := func() []byte {
			// Junk that starts with a sync byte, in step, is a packet to any reader.
			return bytes.ReplaceAll(randomBytes(random, 1+random.IntN(1000)), []byte{tsmux.SyncByte}, []byte{0})
		}
		middle := size * (10 + random.IntN(100))
		dirty := slices.Concat(junk(), framed[:middle], junk(), framed[middle:], framed[:random.IntN(size)])
		got, reader := readPackets(t, iotest.DataErrReader(bytes.NewReader(dirty)))
		if !bytes.Equal(got, clean) || reader.Stats().PacketSize != size {
			t.Fatalf("seed %d: %d of %d bytes, size %d of %d", seed, len(got), len(clean), reader.Stats().PacketSize, size)
		}
		if skipped := reader.Stats().SkippedBytes; skipped != int64(len(dirty)-len(framed)) {
			t.Fatalf("seed %d: skipped %d bytes, want %d", seed, skipped, len(dirty)-len(framed))
		}
	}
}

func TestReaderOddities(t *testing.T) {
	const size = tsmux.PacketSize
	clean := record(newChannel(tvPMT()).Mux, 50*time.Millisecond)
	without := slices.Concat(clean[:20*size], clean[21*size:])
	badSync := slices.Clone(clean)
	badSync[20*size] = 0
	for name, c := range map[string]struct {
		input, want  []byte
		bytes, syncs int64
	}{
		"empty":                {},
		"one packet":           {input: clean[:size], want: clean[:size]},
		"three and a half":     {input: clean[:7*size/2], want: clean[:3*size]},
		"starts mid-packet":    {input: clean[100:], want: clean[size:]},
		"nothing but G":        {input: bytes.Repeat([]byte("G"), 5000)},
		"a bad sync byte":      {input: badSync, want: without, bytes: 1},
		"a packet cut short":   {input: slices.Concat(clean[:20*size+90], clean[21*size:]), want: without, bytes: 1, syncs: 1},
		"timestamps look sync": {input: reframe(clean, 192, func(_ int, _ *tsmux.Packet, b []byte) { copy(b, "G\x00\x00\x10") }), want: clean},
	} {
		got, reader := readPackets(t, bytes.NewReader(c.input))
		if stats := reader.Stats(); !bytes.Equal(got, c.want) || stats.BadSyncBytes != c.bytes || stats.SyncLosses != c.syncs {
			t.Errorf("%s: %d bytes, want %d; %+v", name, len(got), len(c.want), stats)
		}
	}
	if got, _ := readPackets(t, iotest.OneByteReader(bytes.NewReader(clean))); !bytes.Equal(got, clean) {
		t.Error("a byte at a time: packets differ")
	}
}

func TestDemuxOddities(t *testing.T) {
	// Three sections of three packets each.
	section := tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0x3C}, randomBytes(rand.New(rand.NewPCG(3, 0)), 500))
	table := tsmux.NewTable(30*time.Millisecond, section)
	clean := record(testenv.Must(tsmux.NewMux(tsmux.MuxConfig{Streams: []tsmux.Stream{{PID: 0x100, Table: table}}})), 90*time.Millisecond)
	clockOnly := func(counter uint8) *tsmux.Packet {
		return &tsmux.Packet{tsmux.SyncByte, 0x01, 0x00, 0x20 | counter, 183}
	}
	type packets = []*tsmux.Packet
	const continuity, transport, crc = tsmux.FaultContinuity, tsmux.FaultTransport, tsmux.FaultCRC
	for name, c := range map[string]struct {
		change   func(packets) packets
		sections int
		faults   []tsmux.Fault
	}{
		"a duplicate":     {func(p packets) packets { return slices.Insert(p, 4, p[4]) }, 3, nil},
		"a third copy":    {func(p packets) packets { return slices.Insert(p, 4, p[4], p[4]) }, 3, []tsmux.Fault{continuity}},
		"a loss":          {func(p packets) packets { return slices.Delete(p, 4, 5) }, 2, []tsmux.Fault{continuity}},
		"a late start":    {func(p packets) packets { return p[1:] }, 2, nil},
		"an error bit":    {func(p packets) packets { p[4][1] |= 0x80; return p }, 2, []tsmux.Fault{transport, continuity}},
		"a flipped bit":   {func(p packets) packets { p[4][99] ^= 1; return p }, 2, []tsmux.Fault{crc}},
		"scrambling":      {func(p packets) packets { p[4][3] |= 0x80; return p }, 2, nil},
		"a wild pointer":  {func(p packets) packets { p[3][4] = 200; return p }, 2, nil},
		"a clock between": {func(p packets) packets { return slices.Insert(p, 5, clockOnly(4)) }, 3, nil},
		"a counting clock": {func(p packets) packets {
			for _, later := range p[5:] {
				later.SetCounter(later.Counter() + 1)
			}
			return slices.Insert(p, 5, clockOnly(5))
		}, 3, []tsmux.Fault{continuity}},
	} {
		var sections int
		var faults []tsmux.Fault
		demux := tsmux.NewDemux(func(tsmux.PID, tsmux.Section) { sections++ })
		demux.OnFault = func(_ tsmux.PID, f tsmux.Fault) { faults = append(faults, f) }
		for _, p := range c.change(packetsOf(slices.Clone(clean))) {
			demux.Feed(p)
		}
		if sections != c.sections || !slices.Equal(faults, c.faults) {
			t.Errorf("%s: %d sections and faults %v, want %d and %v", name, sections, faults, c.sections, c.faults)
		}
	}
}
