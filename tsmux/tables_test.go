package tsmux_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/asticode/go-astits"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func randomDescriptors(random *rand.Rand) (ds tsmux.Descriptors) {
	for range random.IntN(4) {
		ds = append(ds, tsmux.Descriptor{Tag: uint8(random.Uint32()), Data: randomBytes(random, random.IntN(30))})
	}
	return ds
}

// roundTrip encodes a table, parses each section, and joins the parts with add.
func roundTrip[T interface {
	Sections() ([]tsmux.Section, error)
}](t *testing.T, want T, parse func(tsmux.Section) (T, error), add func(whole *T, part T)) {
	t.Helper()
	var got T
	sections := testenv.Must(want.Sections())
	for i, section := range sections {
		if h := section.Header(); !section.Valid() || len(section) > 1024 || int(h.Number) != i || int(h.Last) != len(sections)-1 {
			t.Fatalf("section %d of %d: %d bytes, %+v", i, len(sections), len(section), h)
		}
		if part := testenv.Must(parse(section)); i == 0 {
			got = part
		} else {
			add(&got, part)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatal(diff)
	}
}

func TestTablesRoundTrip(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 4))
		id, coin := func() uint16 { return uint16(random.Uint32()) }, func() bool { return random.IntN(2) == 0 }
		pid, version := func() tsmux.PID { return tsmux.PID(id()) & tsmux.PIDNull }, uint8(random.IntN(32))
		pat := tsmux.PAT{TransportStreamID: id(), Version: version}
		pmt := tsmux.PMT{Program: id(), Version: version, PCRPID: pid(), Descriptors: randomDescriptors(random)}
		sdt := tsmux.SDT{TransportStreamID: id(), OriginalNetworkID: id(), Version: version}
		ait := tsmux.AIT{Type: id() >> 1, Test: coin(), Version: version, Descriptors: randomDescriptors(random)}
		for i := range random.IntN(60) {
			for range 8 {
				pat.Programs = append(pat.Programs, tsmux.Program{Number: id(), PID: pid()})
			}
			if i < 8 {
				pmt.Components = append(pmt.Components, tsmux.Component{Type: uint8(id()), PID: pid(), Descriptors: randomDescriptors(random)})
			}
			sdt.Services = append(sdt.Services, tsmux.Service{
				ID: id(), EITSchedule: coin(), EITPresent: coin(), RunningStatus: uint8(id() % 8), Scrambled: coin(), Descriptors: randomDescriptors(random),
			})
			ait.Applications = append(ait.Applications, tsmux.Application{OrgID: random.Uint32(), ID: id(), Control: tsmux.Control(id()), Descriptors: randomDescriptors(random)})
		}
		roundTrip(t, pat, tsmux.ParsePAT, func(w *tsmux.PAT, p tsmux.PAT) { w.Programs = append(w.Programs, p.Programs...) })
		roundTrip(t, pmt, tsmux.ParsePMT, nil)
		roundTrip(t, sdt, tsmux.ParseSDT, func(w *tsmux.SDT, p tsmux.SDT) { w.Services = append(w.Services, p.Services...) })
		roundTrip(t, ait, tsmux.ParseAIT, func(w *tsmux.AIT, p tsmux.AIT) { w.Applications = append(w.Applications, p.Applications...) })
	}
}

func TestTablesThatDoNotFitNameTheLimit(t *testing.T) {
	long := tsmux.Descriptor{Data: make([]byte, 255)}
	for limit, ds := range map[string]tsmux.Descriptors{"255": {{Data: make([]byte, 256)}}, "1024": {long, long, long, long}} {
		if _, err := (tsmux.PMT{Descriptors: ds}).Sections(); err == nil || !strings.Contains(err.Error(), "limit is "+limit) {
			t.Errorf("past %s bytes: %v", limit, err)
		}
	}
}

func TestASecondDecoderReadsOurTables(t *testing.T) {
	sdt := tsmux.SDT{OriginalNetworkID: 9, Services: []tsmux.Service{{ID: 1, RunningStatus: tsmux.StatusRunning, Descriptors: tsmux.Descriptors{tsmux.ServiceDescriptor(1, "We", "One")}}}}
	nit := tsmux.NIT{NetworkID: 9, Multiplexes: []tsmux.Multiplex{{TransportStreamID: 3, OriginalNetworkID: 9}}}
	stream := record(newChannel(tvPMT(),
		tsmux.Stream{PID: tsmux.PIDSDT, Table: tsmux.NewTable(tsmux.SDTInterval, testenv.Must(sdt.Sections())...)},
		tsmux.Stream{PID: tsmux.PIDNIT, Table: tsmux.NewTable(tsmux.NITInterval, testenv.Must(nit.Sections())...)},
	).Mux, 2*time.Second)
	demuxer := astits.NewDemuxer(context.Background(), bytes.NewReader(stream), astits.DemuxerOptPacketSize(tsmux.PacketSize))
	right := map[string]bool{}
	for d, err := demuxer.NextData(); err == nil; d, err = demuxer.NextData() {
		switch {
		case d.PAT != nil:
			right["PAT"] = d.PAT.Programs[0].ProgramMapID == uint16(pmtPID)
		case d.PMT != nil:
			right["PMT"] = d.PMT.PCRPID == uint16(videoPID) && d.PMT.ElementaryStreams[0].ElementaryStreamDescriptors[0].StreamIdentifier.ComponentTag == 1
		case d.SDT != nil:
			right["SDT"] = d.SDT.Services[0].RunningStatus == astits.RunningStatusRunning && string(d.SDT.Services[0].Descriptors[0].Service.Name) == "One"
		case d.NIT != nil:
			right["NIT"] = d.NIT.NetworkID == 9 && d.NIT.TransportStreams[0].TransportStreamID == 3
		}
	}
	if diff := cmp.Diff(map[string]bool{"PAT": true, "PMT": true, "SDT": true, "NIT": true}, right); diff != "" {
		t.Error(diff)
	}
}

func TestBroadcastPMTsAreEncodedAgainByteForByte(t *testing.T) {
	compared := 0
	demux := tsmux.NewDemux(func(_ tsmux.PID, s tsmux.Section) {
		if pmt, err := tsmux.ParsePMT(s); err == nil {
			if compared++; !bytes.Equal(testenv.Must(pmt.Sections())[0], s) {
				t.Errorf("the PMT of program %d differs", pmt.Program)
			}
		}
	})
	for _, p := range packetsOf(testenv.Must(os.ReadFile(testenv.Data(t, "streams/m6-hbbtv.ts")))) {
		demux.Feed(p)
	}
	if compared == 0 {
		t.Error("no PMT found")
	}
}

func TestAnAITKeepsTheCommonDescriptorsOfEverySection(t *testing.T) {
	both, second := tsmux.Descriptor{Tag: 2, Data: []byte{1}}, tsmux.Descriptor{Tag: 2, Data: []byte{2}}
	part := func(common ...tsmux.Descriptor) tsmux.Section {
		return testenv.Must(tsmux.AIT{Descriptors: common, Applications: make([]tsmux.Application, 1)}.Sections())[0]
	}
	want := tsmux.AIT{Descriptors: tsmux.Descriptors{both, second}, Applications: make([]tsmux.Application, 2)}
	if diff := cmp.Diff(want, testenv.Must(tsmux.JoinAIT([]tsmux.Section{part(both), part(both, second)}))); diff != "" {
		t.Error(diff)
	}
}
