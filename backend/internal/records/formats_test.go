package records

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/oddci/oddci/internal/testenv"
)

// tasks returns each task's input, which must be the same in pieces as in a stream.
func tasks(t *testing.T, in *Input, chunk, parts int64) (inputs []string) {
	t.Helper()
	grid := in.Grid(chunk, parts)
	for first := int64(0); first < in.Len; first += grid.Count(first) {
		span := testenv.Must(in.Span(first, grid.Count(first)))
		var pieces []byte
		for int64(len(pieces)) < span.Size {
			pieces = testenv.Must(in.Append(pieces, span, int64(len(pieces)), 3))
		}
		if whole := testenv.Must(io.ReadAll(in.Reader(span))); !bytes.Equal(whole, pieces) {
			t.Errorf("a task is %q, but in pieces %q", whole, pieces)
		}
		inputs = append(inputs, string(pieces))
	}
	if grid.Tasks() != int64(len(inputs)) {
		t.Errorf("the grid counts %d tasks and has %d", grid.Tasks(), len(inputs))
	}
	return inputs
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	testenv.Must(io.WriteString(w, text))
	w.Close()
	return packed.String()
}

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	return testenv.Must(unicode.UTF16(order, mark).NewEncoder().String(text))
}

var formats = []struct {
	name, text string
	want       []string
}{
	{"a.txt", "é\n\nb", []string{"é\n", "\n", "b"}},
	{"a.FA", "\n; note\n>a x\nMK\nLV\n>b\nGG\n", []string{">a x\nMK\nLV\n", ">b\nGG\n"}},
	{"stdin", ">a\nMK\nLV\n>b\nGG\n", []string{">a\nMK\nLV\n", ">b\nGG\n"}},
	{"mail", "> so\nwhat now\n", []string{"> so\n", "what now\n"}},
	{"a.fq.GZ", "@a\nAC\n+\n@I\n\n@b\n\n+\n\n@c\nA\nCG\n+c\n+\n@@", []string{"@a\nAC\n+\n@I\n", "@b\n\n+\n\n", "@c\nA\nCG\n+c\n+\n@@"}},
	{"stdin", "@a\nAC\n+\n@I\n@b\nG\n+\nI\n", []string{"@a\nAC\n+\n@I\n", "@b\nG\n+\nI\n"}},
	{"handles", "@ann\nbob\n@cy\n", []string{"@ann\n", "bob\n", "@cy\n"}},
	{"a.csv", "id,note\n1,\"a\n\n\"\"b\"\"\"\n2,5\" disk\n", []string{"id,note\n1,\"a\n\n\"\"b\"\"\"\n", "id,note\n2,5\" disk\n"}},
	{"a.csv", "\n;;\nid;x\n1,5;\"a\nb\"\n;\n\n2,5;c,\"d", []string{"id;x\n1,5;\"a\nb\"\n", "id;x\n2,5;c,\"d"}},
	{"a.csv", "sep=;\nid;x\n1;2\n", []string{"id;x\n1;2\n"}},
	{"a.csv", ",x\n0,a\n1,b\n", []string{",x\n0,a\n", ",x\n1,b\n"}},
	{"a.csv", "note\na; b\nc\n", []string{"note\na; b\n", "note\nc\n"}},
	{"a.csv", "id,note\n", nil},
	{"a.tsv", "id,note\n1,\"a\nb\"\n", []string{"id,note\n1,\"a\nb\"\n"}},
	{"a.tsv.zst", "x\ty\ng1\t\"hi\" she said\t2\ng2\t\"a\nb\"\t4\n", []string{"x\ty\ng1\t\"hi\" she said\t2\n", "x\ty\ng2\t\"a\nb\"\t4\n"}},
}

func TestEachFormatHoweverItIsSaved(t *testing.T) {
	encoder := testenv.Must(zstd.NewWriter(nil))
	for how, save := range map[string]func(string) string{
		"plain":    func(s string) string { return s },
		"CRLF":     func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":       func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"marked":   func(s string) string { return byteOrderMark + s },
		"UTF-16LE": func(s string) string { return utf16(s, unicode.LittleEndian, unicode.UseBOM) },
		"gzip":     func(s string) string { return gzipped(s[:3]) + gzipped(s[3:]) },
		"zstd": func(s string) string {
			return string(encoder.EncodeAll([]byte(utf16(s, unicode.BigEndian, unicode.UseBOM)), nil))
		},
	} {
		for _, c := range formats {
			want := slices.Clone(c.want)
			for i := 0; i < len(want) && how == "CRLF"; i++ {
				want[i] = save(want[i])
			}
			in, err := Cutter{}.Cut(file(c.name, save(c.text)))
			if err != nil {
				t.Errorf("%s, %q: %v", how, c.text, err)
			} else if got := tasks(t, in, 1, 0); !slices.Equal(got, want) {
				t.Errorf("%s, %q gives %q, want %q", how, c.text, got, want)
			}
		}
	}
}

func TestWhatCannotBeCutIsRefused(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.fa", "MKLV\n>a\nGG\n", "a.fa: line 1: a FASTA file starts with"},
		{"a.fq", "@a\nAC\n+\nII\nAC\n", "line 5: a FASTQ read starts with"},
		{"a.fq", "@a\nAC\n+\nII\n@b\nAC\n", "line 5: this FASTQ read has no + line"},
		{"a.fq", "@a\nACG\n+\nII\n@b\nAC\n+\nII\n", "line 1: the quality"},
		{"a.csv", "Report\n\nid,x\n1,2\n", "line 1: this line names fewer columns"},
		{"a.csv", "Report;;\nid;x;y\n1;2;3\n", "looks like a title"},
		{"a.csv", "Report, May\nby us\nid;x;y\n1;2;3\n", "looks like a title"},
		{"a.csv", "Who,,What,\nid,name,price,date\n1,a,2.5,today\n", "looks like a title"},
		{"a.tsv", "Report\nid\tx\n1\t2\n", "looks like a title"},
		{"a.csv", "1,2.5\n3,4\n", "the header holds only numbers"},
		{"a.csv", "id,x\n1,\"a\n2,b\n", "line 2: a quote in this row is not closed"},
		{"a.csv", "id,x\n1,\"a\n2,\"b\"\n", "line 2: a quote in this row is not closed"},
		{"a.csv", "PK\x03\x04\x14\x00", "a spreadsheet"},
		{"a.bz2", "BZh51AY&SY\x00", "bzip2"},
		{"a.txt", utf16("12\r\n7\r\n", unicode.LittleEndian, unicode.IgnoreBOM), "without a byte-order mark"},
		{"a.fq.gz", gzipped("@a\nAC\n+\nII\n")[:20], "cannot be unpacked"},
		{"a.gz", gzipped(strings.Repeat("a\n", 1000)), "unpacks to more than 1.0 KiB"},
	} {
		if _, err := (Cutter{MaxUnpacked: 1024}).Cut(file(c.name, c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gives %v, want %s", c.text, err, c.want)
		}
	}
}

func TestAFailedReadIsNoEnd(t *testing.T) {
	broken := errors.New("broken")
	for _, format := range Formats {
		_, err := Cutter{Format: format}.Cut(Source{Open: func() (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader("@a\n"), iotest.ErrReader(broken))), nil
		}})
		if !errors.Is(err, broken) {
			t.Errorf("%s: %v", format, err)
		}
	}
}

func TestSeveralSources(t *testing.T) {
	lines := []Source{file("a", "1\n2\n3"), file("empty", ""), file("b", "4\n")}
	tables := []Source{file("a.csv", "x\n1\n2\n3"), file("b.csv", "y\n4\n5\n")}
	for name, c := range map[string]struct {
		cutter  Cutter
		sources []Source
		want    []string
		last    string // the last record
	}{
		"files":         {Cutter{}, lines, []string{"1\n2\n", "3\n", "4\n"}, "line 1 of b"},
		"one task":      {Cutter{Tasks: 1}, lines, []string{"1\n2\n3\n4\n"}, "line 1 of b"},
		"parents":       {Cutter{Outputs: true}, lines, []string{"1\n2\n", "3\n4\n"}, "line 4"},
		"binary":        {Cutter{Outputs: true}, []Source{file("", "\x00\r"), file("", "\x01")}, []string{"\x00\r\x01"}, "line 2"},
		"two headers":   {Cutter{}, tables, []string{"x\n1\n2\n", "x\n3\n", "y\n4\n5\n"}, "row 2 of b.csv"},
		"one header":    {Cutter{Tasks: 2}, []Source{tables[0], file("c.csv", "x\n4\n")}, []string{"x\n1\n2\n", "x\n3\n4\n"}, "row 1 of c.csv"},
		"parents' rows": {Cutter{Outputs: true, Format: CSV}, []Source{file("", "x\n1\nx\n2\nx\n3"), tables[0]}, []string{"x\n1\n2\n", "x\n3\n1\n", "x\n2\n3"}, "row 6"},
		"a start":       {Cutter{Start: "x"}, tables[:1], []string{"x\n1\n2\n3"}, "record 1"},
		"ranges":        {Cutter{}, []Source{{Range: &Range{9, 11}}, {Range: &Range{-1, -1}}}, []string{"9\n10\n", "11\n-1\n"}, "number -1"},
	} {
		in := testenv.Must(c.cutter.Cut(c.sources...))
		if got, last := tasks(t, in, 2, c.cutter.Tasks), in.Describe(Span{First: in.Len - 1, Count: 1}); !slices.Equal(got, c.want) || last != c.last {
			t.Errorf("%s: %q, ending with %s; want %q and %s", name, got, last, c.want, c.last)
		}
	}
	if _, err := (Cutter{Tasks: 1}).Cut(tables...); !errors.Is(err, errHeadersDiffer) {
		t.Errorf("one task for two headers: %v", err)
	}
}

func archiveOf(headers ...tar.Header) Source {
	var packed strings.Builder
	w := tar.NewWriter(&packed)
	for _, header := range headers {
		_ = w.WriteHeader(&header)
	}
	w.Close()
	source := file("", packed.String())
	source.Archive = true
	return source
}

func TestHiddenFilesAndLinks(t *testing.T) {
	hidden := archiveOf(tar.Header{Name: "./a"}, tar.Header{Name: "./.DS_Store"}, tar.Header{Name: ".git/x"}, tar.Header{Name: "b/Thumbs.db"})
	link := archiveOf(tar.Header{Name: "a"}, tar.Header{Name: "b", Typeflag: tar.TypeSymlink, Linkname: "a"})
	if in := testenv.Must(Cutter{}.Cut(hidden)); !slices.Equal(in.names, []string{"./a"}) {
		t.Errorf("the tasks are %q", in.names)
	}
	if in := testenv.Must(Cutter{Format: Raw}.Cut(hidden, link)); in.Len != 5 {
		t.Errorf("the raw tasks are %q", in.names)
	}
	for want, source := range map[string]Source{`"b" in the directory's archive is a link`: link, "only hidden files": archiveOf(tar.Header{Name: ".d/a"})} {
		if _, err := (Cutter{}).Cut(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// Cutting a task's input again gives that task, so no record is cut short or runs into the next.
func FuzzATaskIsOneRecord(f *testing.F) {
	for i, c := range formats {
		f.Add(c.text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		cutter := Cutter{Format: Formats[int(choice)%len(Formats)], Outputs: true}
		in, err := cutter.Cut(file("", text))
		if err != nil {
			return
		}
		for _, task := range tasks(t, in, 1, 0) {
			again, err := cutter.Cut(file("", task))
			if !strings.Contains(text, "sep=") && (err != nil || !slices.Equal(tasks(t, again, 1, 0), []string{task})) {
				t.Errorf("the task %q of %q is not one record: %v", task, text, err)
			}
		}
	})
}
