package tsmux_test

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

func FuzzReader(f *testing.F) {
	stream := record(newChannel(tvPMT()).Mux, 6*time.Millisecond)
	for _, size := range []int{188, 192, 204} {
		f.Add(reframe(stream, size, func(int, *tsmux.Packet, []byte) {}))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		reader, framed := tsmux.NewReader(bytes.NewReader(input)), 0
		demux := tsmux.NewDemux(func(_ tsmux.PID, s tsmux.Section) {
			if !s.Valid() {
				t.Errorf("an invalid section: %X", []byte(s))
			}
		})
		for p, err := reader.Next(); err == nil; p, err = reader.Next() {
			if framed += len(reader.Frame()); p[0] != tsmux.SyncByte {
				t.Error("a packet without a sync byte")
			}
			p.HasPTS()
			demux.Feed(p)
		}
		if skipped := int(reader.Stats().SkippedBytes); framed+skipped != len(input) {
			t.Errorf("%d bytes framed and %d skipped of %d", framed, skipped, len(input))
		}
	})
}

// parsesStably checks that what parses gives the same table when it is encoded and parsed again.
func parsesStably[T interface {
	Sections() ([]tsmux.Section, error)
}](t *testing.T, s tsmux.Section, parse func(tsmux.Section) (T, error)) {
	table, err := parse(s)
	if err != nil {
		return
	}
	if diff := cmp.Diff(table, testenv.Must(parse(testenv.Must(table.Sections())[0])), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func FuzzTables(f *testing.F) {
	app := tsmux.Application{Descriptors: tsmux.Descriptors{{Tag: tsmux.TagTransportProtocol, Data: []byte("\x00\x03\x01\x02ab\x00")}}}
	for _, s := range [][]tsmux.Section{
		testenv.Must(tsmux.PAT{Programs: make([]tsmux.Program, 2)}.Sections()), testenv.Must(tvPMT().Sections()),
		testenv.Must(tsmux.SDT{Services: make([]tsmux.Service, 2)}.Sections()),
		testenv.Must(tsmux.AIT{Applications: []tsmux.Application{app}}.Sections()),
	} {
		f.Add(s[0].TableID(), s[0].Body())
	}
	f.Fuzz(func(t *testing.T, tableID uint8, body []byte) {
		s := tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: tableID}, body[:min(len(body), 1012)])
		parsesStably(t, s, tsmux.ParsePAT)
		parsesStably(t, s, tsmux.ParsePMT)
		parsesStably(t, s, tsmux.ParseSDT)
		parsesStably(t, s, tsmux.ParseAIT)
		ait, _ := tsmux.ParseAIT(s)
		for _, app := range ait.Applications {
			ait.Locate(app)
			app.Name()
		}
	})
}

// FuzzInserter puts any section, and then any packet, into a multiplex that is on air.
func FuzzInserter(f *testing.F) {
	f.Add(uint8(0), uint8(tsmux.TablePAT), []byte{0, 1, 0xE5, 0x00})
	f.Add(uint8(1), uint8(tsmux.TablePMT), testenv.Must(tvPMT().Sections())[0].Body())
	f.Add(uint8(2), uint8(tsmux.TableAIT), aitOf(tsmux.AppTypeHbbTV, 0, 99)[0].Body())
	const cut = 1400 * tsmux.PacketSize
	stream := withAIT(tsmux.AppTypeHbbTV, false)[:cut+300*tsmux.PacketSize]
	f.Fuzz(func(t *testing.T, target, tableID uint8, body []byte) {
		pid, extension := []tsmux.PID{tsmux.PIDPAT, pmtPID, theirAIT}[target%3], []uint16{0, 1, tsmux.AppTypeHbbTV}[target%3]
		section := tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: tableID, Extension: extension}, body[:min(len(body), 1100)])
		packer := tsmux.NewPacker(pid, tsmux.SectionFunc(func(time.Duration) tsmux.Section { return section }))
		input := bytes.Clone(stream)
		packets := packetsOf(input[cut:])
		for _, p := range packets[:8] {
			packer.Pack(p, 0)
		}
		copy(packets[20][1:], body)
		output, _, err := insert(input, tsmux.InsertConfig{AIT: tsmux.AITMerge + tsmux.AITPolicy(target>>7)})
		if err != nil || len(output) != len(input) {
			t.Fatalf("%d bytes became %d: %v", len(input), len(output), err)
		}
		monitor, replay := tr101290.NewMonitor(nil), tsmux.NewReplay(bytes.NewReader(output), tsmux.ReplayConfig{Loop: true})
		for range 2000 {
			monitor.Feed(testenv.Must(replay.Next()), replay.Now())
		}
		monitor.Checks(replay.Stats())
		if remuxed, err := tsmux.NewInserter(bytes.NewReader(input), tsmux.InsertConfig{MuxRate: tvRate, AIT: tsmux.AITMerge, Plan: plan(1e4, 1)}); err == nil {
			testenv.Must(io.Copy(io.Discard, remuxed))
		}
	})
}
