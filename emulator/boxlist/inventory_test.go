package boxlist_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/emulator/boxlist"
)

const clean = "id,cpu,mem,usb_load,arch,native\nHall,1200,1024,0.5,arm64,true\nden,800,512,,mipsle,false\n"

func TestSpreadsheetFormsReadAlike(t *testing.T) {
	want := []boxlist.Box{
		{Name: "Hall", Attributes: &box.Attributes{Arch: "arm64", Native: true, Numbers: map[string]float64{"cpu": 1200, "mem": 1024, "usb_load": 0.5}}},
		{Name: "den", Attributes: &box.Attributes{Arch: "mipsle", Numbers: map[string]float64{"cpu": 800, "mem": 512}}},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for name, text := range map[string]string{
		"clean":             clean,
		"byte-order mark":   "\uFEFF" + clean,
		"UTF-16 with tabs":  utf16,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"title":             "Our 40\" sets, by id\n,,,\n\n" + clean + ",,,,,\n\n",
		"margins":           "," + strings.ReplaceAll(clean, "\n", ",,\n,"),
		"decimal commas":    "sep=;\nid;cpu;mem;usb_load;arch;native\nHall;1.200;1 024;0,5;arm64;1\n;;;\nden;800,00;5,12E+02;;mipsle\n",
		"thousands":         strings.Replace(clean, "1200,1024", `"1,200","1,024.0"`, 1),
		"headings and case": "Native, ID ,CPU (MHz),Mem [MiB],USB Load,ARCH,Notes\nYes,Hall,1200,1024,.5,ARM64,new\nNO,den,800,512,N/A,Mipsle,\"a, b\"",
	} {
		got, err := boxlist.Read(strings.NewReader(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "no header",
		"name,cpu\na,1":                        "no header",
		"id,cpu\n":                             "no boxes",
		"Boxes\n\nid,cpu,mem\na,1,2\n\nb,1,2G": `row 6, column C (mem): "2G" is not a number`,
		"id,cpu\na,NaN":                        `row 2, column B (cpu): "NaN" is not a number`,
		"id,cpu\na,1e999":                      "is not a number",
		"id,cpu\na,-5":                         "is negative",
		"id,gpu\na,1\nb,two":                   "row 3, column B (gpu)",
		"id;cpu\na;1.200":                      "row 2, column B (cpu): 1.200 may be 1200 or 1.200",
		"id,cpu\na,\"1,200\"":                  "1,200 may be 1200 or 1.200",
		"id,cpu\na,1,5":                        `row 2, column C: "5" has no heading`,
		"id,cpu\na,1\na,2":                     `row 3, column A (id): "a" is also in row 2`,
		"id,cpu\n,1":                           "row 2, column A (id): empty",
		"id,cpu\na,1\nTotal,1":                 "is not a box",
		"id,cpu\na,1\nprinted today":           "row 3: \"printed today\" has no attributes",
		"id,cpu,CPU\na,1,2":                    "row 1, column C: cpu is also column B",
		"id,cpu (GHz)\na,1":                    "cpu is counted in MHz",
		"id,cpu,#\na,1,2":                      "cannot name an attribute",
		"id,cpu,arch\na,1,ARM v7":              "is not an architecture",
		"id,cpu,native\na,1,maybe":             "neither yes nor no",
		"title\nid,cpu\n\"a,1\nb,2":            "row 3: extraneous or missing",
		"id,cpu\nsal\xe3o,1":                   "not UTF-8",
	} {
		if _, err := boxlist.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Add("\"id\";\"cpu\na;1,000")
	f.Fuzz(func(t *testing.T, text string) {
		if boxes, err := boxlist.Read(strings.NewReader(text)); err == nil && (len(boxes) == 0 || boxes[0].Name == "") {
			t.Errorf("accepted as %v", boxes)
		}
	})
}
