package tsmux_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/oddci/oddci/tsmux"
)

func TestCRCCheckValue(t *testing.T) {
	if got := tsmux.CRC([]byte("123456789")); got != 0x0376E6E7 {
		t.Errorf("CRC = %08X", got)
	}
}

func randomSection(random *rand.Rand) tsmux.Section {
	body := make([]byte, random.IntN([]int{8, 400, 4085}[random.IntN(3)]))
	for i := range body {
		body[i] = byte(random.Uint32())
	}
	return tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0x3C, Extension: uint16(random.Uint32())}, body)
}

func TestSectionsSurviveMuxAndDemux(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var sent []tsmux.Section
	source := tsmux.SectionFunc(func(time.Duration) tsmux.Section {
		if random.IntN(10) == 0 {
			return nil
		}
		sent = append(sent, randomSection(random))
		return sent[len(sent)-1]
	})
	mux, err := tsmux.NewMux(tsmux.MuxConfig{PCRPID: 0x100, Streams: []tsmux.Stream{{PID: 0x100, Source: source, Rate: 1e6}}})
	if err != nil {
		t.Fatal(err)
	}
	received := 0
	demux := tsmux.NewDemux(func(_ tsmux.PID, s tsmux.Section) {
		if !bytes.Equal(s, sent[received]) {
			t.Fatalf("section %d differs", received)
		}
		received++
	})
	demux.OnFault = func(_ tsmux.PID, fault tsmux.Fault) { t.Fatalf("fault %d", fault) }
	reader := tsmux.NewReader(io.LimitReader(mux, 20_000*tsmux.PacketSize))
	for p, err := reader.Next(); err == nil; p, err = reader.Next() {
		demux.Feed(p)
	}
	if received < 1000 {
		t.Errorf("received %d sections", received)
	}
}
