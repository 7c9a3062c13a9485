package tsmux_test

import (
	"bytes"
	"errors"
	"io"
	"math/big"
	"math/rand/v2"
	"testing"
	"testing/iotest"
	"time"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func TestCRCAgreesWithTheBitwiseDefinition(t *testing.T) {
	if got := tsmux.CRC([]byte("123456789")); got != 0x0376E6E7 {
		t.Errorf("check value = %08X", got)
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 100 {
		data := randomBytes(random, random.IntN(9000))
		want := ^uint32(0)
		for _, b := range data {
			want ^= uint32(b) << 24
			for range 8 {
				want = want<<1 ^ want>>31*0x04C11DB7
			}
		}
		if got := tsmux.CRC(data); got != want {
			t.Fatalf("CRC of %d bytes = %08X, want %08X", len(data), got, want)
		}
	}
}

func TestSectionsSurviveMuxAndDemux(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var sent []tsmux.Section
	var reused []byte
	source := tsmux.SectionFunc(func(time.Duration) tsmux.Section {
		clear(reused)
		if random.IntN(10) == 0 {
			return nil
		}
		sent = append(sent, randomSection(random))
		reused = append(reused[:0], sent[len(sent)-1]...)
		return reused
	})
	mux := testenv.Must(tsmux.NewMux(tsmux.MuxConfig{PCRPID: 0x100, Streams: []tsmux.Stream{{PID: 0x100, Source: source, Rate: 1e6}}}))
	received := 0
	demux := tsmux.NewDemux(func(_ tsmux.PID, s tsmux.Section) {
		if !bytes.Equal(s, sent[received]) {
			t.Fatalf("section %d differs", received)
		}
		received++
	})
	demux.OnFault = func(_ tsmux.PID, fault tsmux.Fault) { t.Fatalf("fault %d", fault) }
	reader := tsmux.NewReader(iotest.HalfReader(io.LimitReader(mux, 20_000*tsmux.PacketSize)))
	for p, err := reader.Next(); err == nil; p, err = reader.Next() {
		demux.Feed(p)
	}
	if received < len(sent)-1 || received < 1000 {
		t.Errorf("received %d of %d sections", received, len(sent))
	}
}

func TestAPacketHoldsPartsOfAtMostFourSections(t *testing.T) {
	tiny := tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0x3C})
	var p tsmux.Packet
	tsmux.NewPacker(0x100, tsmux.SectionFunc(func(time.Duration) tsmux.Section { return tiny })).Pack(&p, 0)
	if got := len(sectionsOf(p[:], 0x100)); got != 4 {
		t.Errorf("%d sections in a packet", got)
	}
}

func TestEveryPCRIsExact(t *testing.T) {
	const rate = 1_234_567
	mux := testenv.Must(tsmux.NewMux(tsmux.MuxConfig{Rate: rate, PCRPID: 0x100}))
	checked := 0
	for n, p := range packetsOf(record(mux, time.Minute)) {
		want := big.NewInt(int64(n) * tsmux.PacketBits * tsmux.PCRHz)
		if pcr, ok := p.PCR(); ok {
			if checked++; int64(pcr) != want.Div(want, big.NewInt(rate)).Int64() {
				t.Fatalf("packet %d has PCR %d, want %v", n, pcr, want)
			}
		}
	}
	if checked != 2000 {
		t.Errorf("%d PCRs in a minute", checked)
	}
}

func TestPCRWraps(t *testing.T) {
	late := tsmux.PCRWrap - 5
	if got := late.Add(12); got != 7 || got.Sub(late) != 12 || late.Sub(got) != -12 {
		t.Errorf("5 before the wrap plus 12 = %d", got)
	}
}

func TestJustEnoughCarriesEveryStreamEvenlyAndConforms(t *testing.T) {
	for _, rate := range []int64{8_000, 100_000, 1_000_001, 9_000_000} {
		pat := tsmux.PAT{Programs: []tsmux.Program{{Number: 1, PID: pmtPID}}}
		pmt := tvPMT()
		pmt.Descriptors = append(pmt.Descriptors, tsmux.Descriptor{Tag: 0xAC, Data: make([]byte, 255)})
		mux := testenv.Must(tsmux.NewMux(tsmux.MuxConfig{PCRPID: videoPID, Streams: []tsmux.Stream{
			{PID: tsmux.PIDPAT, Table: tsmux.NewTable(tsmux.PATInterval, testenv.Must(pat.Sections())...)},
			{PID: pmtPID, Table: tsmux.NewTable(tsmux.PMTInterval, testenv.Must(pmt.Sections())...)},
			endless(videoPID, rate), endless(0x200, rate/3),
		}}))
		stream := record(mux, 8*time.Second)
		if checks := conforms(t, stream); checks["2.3a"].Measured > 40 || checks["1.5"].Measured > 130 {
			t.Errorf("at %d bit/s: %+v, %+v", rate, checks["2.3a"], checks["1.5"])
		}
		sent := 0.0
		for n, p := range packetsOf(stream) {
			if p.PID() == 0x200 {
				sent++
			}
			if due := float64(n) * float64(rate/3) / float64(mux.Rate()); sent < due-3 || sent > due+2 {
				t.Fatalf("at %d bit/s, slot %d: %v packets sent, %v due", rate, n, sent, due)
			}
		}
	}
}

func TestATableChangesBetweenSections(t *testing.T) {
	version := func(v uint8) tsmux.Section {
		return tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0x80, Version: v}, make([]byte, 900))
	}
	table := tsmux.NewTable(100*time.Millisecond, version(1))
	mux := testenv.Must(tsmux.NewMux(tsmux.MuxConfig{Rate: 1e6, Streams: []tsmux.Stream{{PID: 0x100, Table: table}}}))
	stream := record(mux, 150*time.Millisecond)
	table.Set(version(2))
	var versions []uint8
	for _, s := range sectionsOf(append(stream, record(mux, 300*time.Millisecond)...), 0x100) {
		versions = append(versions, s.Version())
	}
	if !bytes.Equal(versions, []byte{1, 1, 2}) {
		t.Errorf("versions on air: %v", versions)
	}
}

func TestMuxRefusals(t *testing.T) {
	_, err := tsmux.NewMux(tsmux.MuxConfig{Rate: 999, Streams: []tsmux.Stream{endless(0x100, 1000)}})
	if shortage, ok := errors.AsType[*tsmux.RateError](err); !ok || *shortage != (tsmux.RateError{Needed: 1000, Available: 999}) {
		t.Errorf("too low a rate: %v", err)
	}
	for name, streams := range map[string][]tsmux.Stream{
		"nothing":     nil,
		"a PID twice": {endless(0x100, 1000), endless(0x100, 1000)},
		"null PID":    {endless(tsmux.PIDNull, 1000)},
		"no rate":     {endless(0x100, 0)},
		"no source":   {{PID: 0x100, Rate: 1000}},
	} {
		if _, err := tsmux.NewMux(tsmux.MuxConfig{Streams: streams}); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestNothingAllocatesPerPacket(t *testing.T) {
	inserter := testenv.Must(tsmux.NewInserter(newChannel(tvPMT()), tsmux.InsertConfig{Plan: plan(300_000, 1)}))
	replay, demux := tsmux.NewReplay(inserter, tsmux.ReplayConfig{}), tsmux.NewDemux(func(tsmux.PID, tsmux.Section) {})
	run := func() {
		for range 10_000 {
			demux.Feed(testenv.Must(replay.Next()))
		}
	}
	// The race detector makes sync.Pool drop some of what it is given.
	if allocations := testing.AllocsPerRun(3, run); allocations > 300 {
		t.Errorf("%v allocations in 10,000 packets", allocations)
	}
}
