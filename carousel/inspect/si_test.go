package inspect

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

// 2024-02-29 18:45:07, as a modified Julian date and BCD.
const leapDay = "\xEB\xD1\x18\x45\x07"

func descriptor(tag uint8, data string) tsmux.Descriptor {
	return tsmux.Descriptor{Tag: tag, Data: []byte(data)}
}

func eit(service uint16, number uint8, start, duration, title string) tsmux.Section {
	short := field.Writer("fra").Bytes8([]byte(title)).Bytes8(nil)
	body := field.Writer{}.U16(7).U16(9).U8(1, tablePresentFollowing).U16(100 + uint16(number)).U8([]byte(start + duration)...).
		Bytes16(field.Writer{0x4D}.Bytes8(short))
	return tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: tablePresentFollowing, Extension: service, Number: number, Last: 1}, body)
}

func tot(body []byte) tsmux.Section {
	section := field.Writer{tableTOT}.U16(0x7000 | uint16(len(body)+4)).U8(body...)
	return binary.BigEndian.AppendUint32(section, tsmux.CRC(section))
}

// multiplex returns the tables of transport stream 7 by PID. Its NIT lists another stream first.
func multiplex(delivery tsmux.Descriptor) map[tsmux.PID][]tsmux.Section {
	return map[tsmux.PID][]tsmux.Section{
		tsmux.PIDPAT: testenv.Must(tsmux.PAT{TransportStreamID: 7, Programs: []tsmux.Program{{Number: 1, PID: 0x100}}}.Sections()),
		0x100: testenv.Must(tsmux.PMT{Program: 1, Components: []tsmux.Component{
			{Type: 0x04, PID: 0x101, Descriptors: tsmux.Descriptors{descriptor(0x0A, "fra\x00ENG\x00")}},
			{Type: 0x06, PID: 0x102, Descriptors: tsmux.Descriptors{descriptor(0x6A, "\xF0"), descriptor(0x59, "deu\x10\x00\x01\x00\x01")}},
			{Type: 0x06, PID: 0x103, Descriptors: tsmux.Descriptors{descriptor(0x56, "ita\x09\x00por\x10\x88")}},
		}}.Sections()),
		tsmux.PIDNIT: testenv.Must(tsmux.NIT{
			NetworkID: 9, Descriptors: tsmux.Descriptors{descriptor(tsmux.TagNetworkName, "R\xC2eseau")},
			Multiplexes: []tsmux.Multiplex{
				{TransportStreamID: 6, OriginalNetworkID: 9, Descriptors: tsmux.Descriptors{descriptor(0x7F, "\x04\x00\x00\x01")}},
				{TransportStreamID: 7, OriginalNetworkID: 9, Descriptors: tsmux.Descriptors{delivery}},
			},
		}.Sections()),
		pidEIT: {eit(1, 1, "\xFF\xFF\xFF\xFF\xFF", "\xFF\xFF\xFF", "Film"), eit(1, 0, leapDay, "\x01\x30\x00", "\x05M\xE9t\xE9o")},
		pidTDT: {tot([]byte("\xEB\xD1\x18\x45\x00\xF0\x0F\x58\x0DPRT\x0B\x01\x00\xEB\xF0\x01\x00\x00\x00\x00")), tsmux.Section("\x70\x70\x05" + leapDay)},
	}
}

func inspectTables(tables map[tsmux.PID][]tsmux.Section) Report {
	var stream []byte
	for pid := range tsmux.PID(0x101) {
		sections := tables[pid]
		packer := tsmux.NewPacker(pid, tsmux.SectionFunc(func(time.Duration) (next tsmux.Section) {
			if len(sections) > 0 {
				next, sections = sections[0], sections[1:]
			}
			return next
		}))
		for p := new(tsmux.Packet); packer.Pack(p, 0); {
			stream = append(stream, p[:]...)
		}
	}
	return testenv.Must(Stream(bytes.NewReader(stream), Options{}))
}

var satellite = descriptor(0x43, "\x01\x14\x93\x75\x01\x92\xA6\x02\x20\x00\x02")

func TestServiceInformation(t *testing.T) {
	r := inspectTables(multiplex(satellite))
	p := r.Programs[0]
	diff := cmp.Diff(&Clock{"2024-02-29T18:45:07Z", []LocalOffset{{"PRT", 2, "-01:00"}}}, r.Clock) +
		cmp.Diff(&GuideEvent{100, "Météo", "fra", "2024-02-29T18:45:07Z", 5400}, p.Now) +
		cmp.Diff(&GuideEvent{ID: 101, Title: "Film", Language: "fra"}, p.Next) +
		cmp.Diff("Réseau", r.Network.Name) +
		cmp.Diff([][]string{{"fra", "eng"}, {"deu"}, {"por"}}, [][]string{p.Components[0].Languages, p.Components[1].Languages, p.Components[2].Languages})
	if diff != "" {
		t.Error(diff)
	}
}

func TestDeliverySystems(t *testing.T) {
	for _, c := range []struct {
		descriptor tsmux.Descriptor
		want       *Delivery
	}{
		{satellite, &Delivery{System: "DVB-S2", Frequency: 11_493_750_000, SymbolRate: 22e6, Modulation: "8PSK", Polarization: "vertical", Orbit: "19.2E"}},
		{descriptor(0x44, "\x03\x46\x00\x00\xFF\xF2\x05\x00\x69\x00\x0F"), &Delivery{System: "DVB-C", Frequency: 346e6, SymbolRate: 6.9e6, Modulation: "256-QAM"}},
		{descriptor(0x5A, "\x02\xD3\x44\x40\x1F\x82\x1A\xFF\xFF\xFF\xFF"), &Delivery{System: "DVB-T", Frequency: 474e6, Bandwidth: 8e6, Modulation: "64-QAM"}},
		{descriptor(0x5A, "\xFF\xFF\xFF\xFF\x3F\x42\x1A\xFF\xFF\xFF\xFF"), &Delivery{System: "DVB-T", Bandwidth: 7e6, Modulation: "16-QAM"}},
		{descriptor(0x7F, "\x04\x00\x00\x01\x03\x34\x00\x01\xFF\xFF\xFF\xFF\x00"), &Delivery{System: "DVB-T2", Bandwidth: 8e6}},
		{descriptor(0xFA, "\x00\x06\x0C\xF0"), &Delivery{System: "ISDB-T", Frequency: 473_142_857}},
		{descriptor(0x43, "\x01\x14"), nil},
	} {
		r := inspectTables(multiplex(c.descriptor))
		if diff := cmp.Diff(c.want, r.Network.Delivery); diff != "" {
			t.Errorf("%x: %s", c.descriptor.Data, diff)
		}
		if isdb := c.descriptor.Tag == 0xFA; strings.HasSuffix(r.Clock.Time, "Z") == isdb {
			t.Errorf("%x: the time is %s", c.descriptor.Data, r.Clock.Time)
		}
	}
}

func TestABadSectionHidesNoOther(t *testing.T) {
	tables := multiplex(satellite)
	// The following event's descriptors claim 4,095 bytes.
	body := []byte("\x00\x07\x00\x09\x01\x4E\x00\x01" + leapDay + "\x00\x10\x00\x0F\xFF")
	tables[pidEIT][0] = tsmux.AppendSection(nil, tables[pidEIT][0].Header(), body)
	if p := inspectTables(tables).Programs[0]; p.Now == nil || p.Now.Title != "Météo" || p.Next != nil {
		t.Errorf("now is %+v, and next %+v", p.Now, p.Next)
	}
}

func TestServicesAreBounded(t *testing.T) {
	in := NewAnalyser(Rules{})
	for id := range uint16(3 * maxServices) {
		in.si.handle(pidEIT, eit(id, 0, leapDay, "\x00\x10\x00", "News"))
	}
	if len(in.si.services) != maxServices {
		t.Errorf("%d services are kept", len(in.si.services))
	}
}

func TestEveryPublicStreamIsRead(t *testing.T) {
	for _, path := range testenv.Must(filepath.Glob(filepath.Join(testenv.Data(t, "streams"), "*.ts"))) {
		r, err := Stream(bytes.NewReader(testenv.Must(os.ReadFile(path))), Options{})
		if err != nil || r.Packets == 0 {
			t.Errorf("%s: %d packets, %v", path, r.Packets, err)
		}
	}
}

// The values are those of tshark and ffprobe.
func TestServiceInformationOfPublicCaptures(t *testing.T) {
	for name, want := range map[string]string{
		"hbbtv-service": "2019-01-22T12:51:17Z [{FRA 0 +01:00}] fra fra qaa deu fra fra deu",
		"mhp-ait":       "2018-02-13T12:35:08Z [{ITA 0 +01:00}] ita eng ita Mediaset {DVB-S 11919000000 0 29900000 QPSK vertical 13.0E}",
	} {
		r := testenv.Must(Stream(bytes.NewReader(testenv.Must(os.ReadFile(testenv.Data(t, "streams/"+name+".ts")))), Options{}))
		got := []string{r.Clock.Time, fmt.Sprint(r.Clock.Offsets)}
		for _, c := range r.Programs[0].Components {
			got = append(got, c.Languages...)
		}
		if r.Network != nil {
			got = append(got, r.Network.Name, fmt.Sprint(*r.Network.Delivery))
		}
		if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// FuzzServiceInformation replaces the body of one table, and keeps its CRC right.
func FuzzServiceInformation(f *testing.F) {
	pids := []tsmux.PID{0x100, tsmux.PIDNIT, pidEIT, pidTDT}
	for i, pid := range pids {
		f.Add(uint8(i), slices.Clone(multiplex(satellite)[pid][0].Body()))
	}
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		tables, pid := multiplex(satellite), pids[int(which)%len(pids)]
		body = body[:min(len(body), 4000)]
		if pid == pidTDT {
			tables[pid] = []tsmux.Section{tot(body)}
		} else {
			tables[pid][0] = tsmux.AppendSection(nil, tables[pid][0].Header(), body)
		}
		r := inspectTables(tables)
		if now := r.Programs[0].Now; now == nil || now.ID != 100 {
			t.Errorf("an intact section gives %+v", now)
		}
		if text := testenv.Must(json.Marshal(r)); bytes.Contains(text, []byte(`\ufffd`)) {
			t.Errorf("the report holds invalid UTF-8: %s", text)
		}
	})
}
