package records

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/oddci/oddci/internal/testenv"
)

func all(in *Input) (records []string) {
	for i := range in.Len {
		records = append(records, string(testenv.Must(io.ReadAll(in.Reader(testenv.Must(in.Span(i, 1)))))))
	}
	return records
}

func file(name, content string) Source {
	return Source{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(iotest.HalfReader(strings.NewReader(content))), nil }}
}

var long = strings.Repeat("x", 64<<10)

var texts = []struct {
	text, start string
	want        []string
}{
	{"", "", nil},
	{"\n\n", "", []string{"\n", "\n"}},
	{"a\r\nb", "", []string{"a\r\n", "b"}},
	{">a\r\n1>\r\n>b", ">", []string{">a\r\n1>\r\n", ">b"}},
	{"title\n\n>a\n>b\n\n", ">", []string{"title\n\n>a\n", ">b\n\n"}},
	{"\ufeff>a\n>b\n", ">", []string{"\ufeff>a\n", ">b\n"}},
	{"no start\nat all\n", ">", []string{"no start\nat all\n"}},
	{">" + long[1:] + ">\n>b", ">", []string{">" + long[1:] + ">\n", ">b"}},
}

func TestRawTextIsCutAtRecordStarts(t *testing.T) {
	for _, c := range texts {
		if got := all(testenv.Must(Cutter{Format: Raw, Start: c.start}.Cut(file("a.csv", c.text)))); !slices.Equal(got, c.want) {
			t.Errorf("%.40q gives %.40q, want %.40q", c.text, got, c.want)
		}
	}
}

func FuzzNoRawByteIsLost(f *testing.F) {
	for _, c := range texts[:len(texts)-1] {
		f.Add(c.text, c.start)
	}
	f.Fuzz(func(t *testing.T, text, start string) {
		records := all(testenv.Must(Cutter{Format: Raw, Start: start}.Cut(file("", text))))
		if strings.Join(records, "") != text || slices.Contains(records, "") {
			t.Errorf("%q gives %q", text, records)
		}
	})
}

func TestAnyRunOfRecordsIsFoundAgain(t *testing.T) {
	for _, r := range [][2]int64{{-1100, 100_100}, {-5, 5}, {7, 7}, {math.MaxInt64 - 20, math.MaxInt64}, {math.MinInt64, math.MinInt64 + 20}} {
		var lines [][]byte
		for i := range r[1] - r[0] + 1 {
			lines = append(lines, fmt.Appendln(nil, r[0]+i))
		}
		stored := testenv.Must(Cutter{Dir: t.TempDir()}.Cut(file("", string(bytes.Join(lines, nil)))))
		defer stored.Close()
		random := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			first := random.IntN(len(lines))
			count := 1 + random.IntN(min(len(lines)-first, 2000))
			want := bytes.Join(lines[first:first+count], nil)
			skip := random.IntN(len(want))
			for _, in := range []*Input{stored, fromRanges([]Source{{Range: &Range{r[0], r[1]}}})} {
				if got := testenv.Must(in.Append(nil, testenv.Must(in.Span(int64(first), int64(count))), int64(skip), 1<<30)); !bytes.Equal(got, want[skip:]) {
					t.Fatalf("%s from byte %d: %.40q, want %.40q", in.Describe(Span{First: int64(first), Count: int64(count)}), skip, got, want[skip:])
				}
			}
		}
	}
}

func TestGrid(t *testing.T) {
	for _, c := range []struct {
		records, chunk, parts int64
		want                  []int64
	}{
		{0, 0, 5, nil}, {3, 0, 0, []int64{1, 1, 1}}, {7, 3, 0, []int64{3, 3, 1}}, {2, math.MaxInt64, 0, []int64{2}},
		{11, 0, 4, []int64{3, 3, 3, 2}}, {2, 0, 9, []int64{1, 1}},
	} {
		grid, got := (&Input{Len: c.records}).Grid(c.chunk, c.parts), []int64(nil)
		for first := range c.records {
			if count := grid.Count(first); count > 0 {
				got = append(got, count)
			}
		}
		if !slices.Equal(got, c.want) || grid.Tasks() != int64(len(c.want)) {
			t.Errorf("%+v gives %d tasks: %v", c, grid.Tasks(), got)
		}
	}
}
