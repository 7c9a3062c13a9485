package tables

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func readFile(t *testing.T, path string, pids ...tsmux.PID) (records []Record) {
	testenv.Check(t, Read(bytes.NewReader(testenv.Must(os.ReadFile(path))), pids, func(r Record) error {
		records = append(records, r)
		return nil
	}))
	return records
}

// ourNames holds our names for those of TSDuck's attributes that differ.
var ourNames = map[string]string{
	"PID": "pid", "test_application_flag": "test_application", "code": "language", "event_NPT": "event_npt",
	"label": "transport_protocol_labels", "value": "extensions",
}

// tsduckFields returns every value and descriptor of a TSDuck XML file as NAME=VALUE, in order.
func tsduckFields(path string) (fields []string) {
	add := func(name, value string) {
		if n, err := strconv.ParseUint(strings.ReplaceAll(value, ",", ""), 0, 64); err == nil {
			value = strconv.FormatUint(n, 10)
		}
		if ours := ourNames[name]; ours != "" {
			name = ours
		}
		fields = append(fields, name+"="+value)
	}
	decoder, element := xml.NewDecoder(bytes.NewReader(testenv.Must(os.ReadFile(path)))), ""
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		switch token := token.(type) {
		case xml.StartElement:
			element = token.Name.Local
			if name, isDescriptor := strings.CutSuffix(element, "_descriptor"); isDescriptor {
				add(fieldDescriptor, name)
			}
			for _, attribute := range token.Attr {
				add(attribute.Name.Local, attribute.Value)
			}
		case xml.CharData:
			if text := strings.TrimSpace(string(token)); text != "" {
				add(element, text)
			}
		}
	}
	return fields
}

// fields returns the same from the JSON of a record.
func (v Value) fields(name string) (fields []string) {
	for _, f := range v.record {
		fields = append(fields, f.fields(f.Name)...)
	}
	for _, item := range v.list {
		fields = append(fields, item.fields(name)...)
	}
	if v.json != "" {
		fields = append(fields, name+"="+strings.Trim(v.json, `"`))
	}
	return fields
}

func TestAgreesWithTSDuck(t *testing.T) {
	// TSDuck implies these by its elements, or leaves them out.
	implied := []string{"table", "table_id", "tag", "section_number", "last_section_number", "protocol_id", "remote_connection", "private_data"}
	for reading, pid := range map[string]tsmux.PID{"mhp-ait.pid7877.xml": 7877, "mhp-ait.pid7878.xml": 7878, "irt-events-1.xml": 404} {
		stream, _, _ := strings.Cut(reading, ".")
		var ours []string
		for _, r := range readFile(t, testenv.Data(t, "streams/"+stream+".ts"), pid) {
			ours = append(ours, Value{record: r}.fields("")...)
		}
		ours = slices.DeleteFunc(ours, func(f string) bool { return slices.Contains(implied, strings.Split(f, "=")[0]) })
		theirs := tsduckFields(testenv.Data(t, "streams/"+reading))
		// TSDuck orders the attributes of an element its own way, so only the descriptors' order counts.
		onlyDescriptors := func(fields []string) []string {
			return slices.DeleteFunc(slices.Clone(fields), func(f string) bool { return !strings.HasPrefix(f, fieldDescriptor+"=") })
		}
		diff := cmp.Diff(onlyDescriptors(theirs), onlyDescriptors(ours)) + cmp.Diff(slices.Sorted(slices.Values(theirs)), slices.Sorted(slices.Values(ours)))
		if diff != "" || len(theirs) < 20 {
			t.Errorf("%s, with %d fields: %s", reading, len(theirs), diff)
		}
	}
}

func TestPublicStreamsDecodeWithoutErrors(t *testing.T) {
	for _, path := range testenv.Must(filepath.Glob(filepath.Join(testenv.Data(t, "streams"), "*.ts"))) {
		for _, r := range readFile(t, path) {
			if text := r.JSON(); !json.Valid(text) || bytes.Contains(text, []byte(`"error"`)) {
				t.Errorf("%s: %s", path, text)
			}
		}
	}
}

var cases = []struct {
	table uint8
	body  string
	want  []string // in the text form
}{
	{tableEIT, "\x00\x07\x00\x09\x01\x4E" + "\x00\x64\xEB\xD1\x18\x45\x07\x01\x30\x00\x80\x13" + "\x4D\x0Bfra\x06\x05M\xE9t\xE9o\x00" + "\x55\x04FRA\x09",
		[]string{"start_time 2024-02-29T18:45:07Z, duration_seconds 5400, running_status 0x4 (running)", `event_name "Météo"`, `country "FRA", rating 9`}},
	{tableEIT, "\x00\x07\x00\x09\x01\x4E\x00\x64" + strings.Repeat("\xFF", 8) + "\x00\x00", []string{"start_time undefined, duration_seconds undefined"}},
	{tsmux.TablePMT, "\xE1\x00\xF0\x00\x0B\xE1\x01\xF0\x0B" + "\x66\x09\x00\x0A\x06\x00\x01\x5A\xF1\xE3\x00",
		[]string{"0x000A (system software update)", "oui 0x00015A (346), update_type 1, update_versioning true, update_version 3"}},
	{tsmux.TableAIT, "\xF0\x0B" + "\x16\x01\x01" + "\x17\x06\x02\x01a\x02b\x1B" + "\xF0\x00", []string{"(digital text)", `boundary_extensions ["a", "b\x1b"]`}},
	{tsmux.TableCAT, "\x09\x02\x01\x02" + "\xE0\x01\xAB" + "\x52\x02\x07\x08",
		[]string{"ca, tag 0x09 (9), error too short for its fields, data 0102", "unknown, tag 0xE0 (224), data ab", "component_tag 0x07 (7), data 08"}},
	{tsmux.TableSDT, "\x00\x01\xFF\x00\x05\xFC\x8F\xFF\x52\x01\x07", []string{"error a length runs past", "service_id 0x0005", "stream_identifier"}},
}

func TestTextForm(t *testing.T) {
	for _, c := range cases {
		var text strings.Builder
		testenv.Check(t, Decode(0x20, tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: c.table}, []byte(c.body)), false).WriteText(&text))
		for _, want := range c.want {
			if !strings.Contains(text.String(), want) {
				t.Errorf("want %q in\n%s", want, text.String())
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range cases {
		f.Add(c.table, []byte(c.body))
	}
	for tag := range 256 {
		descriptor := append([]byte{byte(tag), 40}, bytes.Repeat([]byte{0, 1}, 20)...)
		f.Add(uint8(tsmux.TableCAT), descriptor)
		f.Add(uint8(tsmux.TableAIT), append([]byte{0xF0, 42}, descriptor...))
	}
	f.Fuzz(func(t *testing.T, table uint8, body []byte) {
		body = body[:min(len(body), 4000)]
		short := append(tsmux.Section{table, byte(len(body) >> 8), byte(len(body))}, body...)
		for _, section := range []tsmux.Section{short, tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: table}, body)} {
			r, text := Decode(0x20, section, false), new(strings.Builder)
			testenv.Check(t, r.WriteText(text))
			if !json.Valid(r.JSON()) || strings.ContainsAny(text.String(), "\x1b\r\u009b") {
				t.Errorf("%s\n%q", r.JSON(), text)
			}
		}
	})
}
