package tsmux_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

func randomBytes(random *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(random.Uint32())
	}
	return b
}

func randomSection(random *rand.Rand) tsmux.Section {
	body := randomBytes(random, random.IntN([]int{8, 400, 4085}[random.IntN(3)]))
	return tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0x3C, Extension: uint16(random.Uint32())}, body)
}

// endless returns a stream that always has a full section to send.
func endless(pid tsmux.PID, rate int64) tsmux.Stream {
	section := tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0x3C}, randomBytes(rand.New(rand.NewPCG(uint64(pid), 0)), 4084))
	return tsmux.Stream{PID: pid, Rate: rate, Source: tsmux.SectionFunc(func(time.Duration) tsmux.Section { return section })}
}

func record(mux *tsmux.Mux, until time.Duration) []byte {
	var stream []byte
	for p := new(tsmux.Packet); mux.Now() < until; stream = append(stream, p[:]...) {
		mux.Next(p)
	}
	return stream
}

func packetsOf(stream []byte) (packets []*tsmux.Packet) {
	for b := range slices.Chunk(stream, tsmux.PacketSize) {
		packets = append(packets, (*tsmux.Packet)(b))
	}
	return packets
}

// reframe gives each packet a timestamp or a trailer.
func reframe(stream []byte, size int, extra func(i int, p *tsmux.Packet, b []byte)) (framed []byte) {
	for i, p := range packetsOf(stream) {
		b := make([]byte, size-tsmux.PacketSize)
		if extra(i, p, b); size == 192 {
			framed = append(append(framed, b...), p[:]...)
		} else {
			framed = append(append(framed, p[:]...), b...)
		}
	}
	return framed
}

func readPackets(t testing.TB, source io.Reader) (stream []byte, _ *tsmux.Reader) {
	t.Helper()
	reader := tsmux.NewReader(source)
	for {
		p, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return stream, reader
		} else if err != nil {
			t.Fatal(err)
		}
		stream = append(stream, p[:]...)
	}
}

func sectionsOf(stream []byte, pid tsmux.PID) (sections []tsmux.Section) {
	demux := tsmux.NewDemux(func(_ tsmux.PID, s tsmux.Section) { sections = append(sections, slices.Clone(s)) })
	demux.Filter = func(p tsmux.PID) bool { return p == pid }
	for _, p := range packetsOf(stream) {
		demux.Feed(p)
	}
	return sections
}

func insertedBits(stream []byte) (n int) {
	for _, p := range packetsOf(stream) {
		if p.PID() == dataPID {
			n += tsmux.PacketBits
		}
	}
	return n
}

// conforms fails the test for every TR 101 290 check that the stream fails, and returns them all by id.
func conforms(t *testing.T, stream []byte) map[string]tr101290.Check {
	t.Helper()
	monitor := tr101290.NewMonitor(nil)
	replay := tsmux.NewReplay(bytes.NewReader(stream), tsmux.ReplayConfig{})
	for p, err := replay.Next(); err == nil; p, err = replay.Next() {
		monitor.Feed(p, replay.Now())
	}
	checks := map[string]tr101290.Check{}
	for _, c := range monitor.Checks(replay.Stats()) {
		if checks[c.ID] = c; c.Status == tr101290.Fail {
			t.Errorf("check fails: %+v", c)
		}
	}
	return checks
}

const (
	pmtPID   tsmux.PID = 0x100
	videoPID tsmux.PID = 0x101
	tvRate             = 2_000_000
)

// channel is a multiplex whose tables a test can change while it runs.
type channel struct {
	*tsmux.Mux
	pat, pmt *tsmux.Table
}

func tvPMT() tsmux.PMT {
	return tsmux.PMT{
		Program: 1, Version: 7, PCRPID: videoPID,
		Descriptors: tsmux.Descriptors{{Tag: 0xAB, Data: []byte("private")}},
		Components: []tsmux.Component{{Type: 0x02, PID: videoPID, Descriptors: tsmux.Descriptors{
			{Tag: tsmux.TagStreamIdentifier, Data: []byte{1}},
		}}},
	}
}

// newChannel fills about half of tvRate.
func newChannel(pmt tsmux.PMT, more ...tsmux.Stream) channel {
	pat := tsmux.PAT{Programs: []tsmux.Program{{Number: 1, PID: pmtPID}}}
	c := channel{
		pat: tsmux.NewTable(tsmux.PATInterval, testenv.Must(pat.Sections())...),
		pmt: tsmux.NewTable(tsmux.PMTInterval, testenv.Must(pmt.Sections())...),
	}
	streams := []tsmux.Stream{{PID: tsmux.PIDPAT, Table: c.pat}, {PID: pmtPID, Table: c.pmt}, endless(videoPID, 900_000)}
	c.Mux = testenv.Must(tsmux.NewMux(tsmux.MuxConfig{Rate: tvRate, PCRPID: pmt.PCRPID, Streams: append(streams, more...)}))
	return c
}
