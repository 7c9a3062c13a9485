package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/examples/internal/exampletest"
	"github.com/oddci/oddci/internal/testenv"
)

func TestMain(m *testing.M) { exampletest.Main(m) }

func queryDir(t *testing.T, query string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "query.fa"), []byte(query), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

// The expected scores are those on which ssearch36 and EMBOSS water agree.
func TestPublishedScores(t *testing.T) {
	read := func(name string) string { return exampletest.Read(t, testenv.Data(t, "proteins/"+name)) }
	expected, count := map[[2]string]string{}, 0
	_, rows, _ := strings.Cut(read("expected-scores.tsv"), "\n")
	for row := range strings.Lines(rows) {
		cells := strings.SplitN(row, "\t", 3)
		expected[[2]string(cells)] += cells[2]
		count++
	}
	if count != 830 {
		t.Fatalf("%d scores, want 830", count)
	}
	for pair, want := range expected {
		got := exampletest.Load(t, ".", queryDir(t, read(pair[0]))).Filter(read(pair[1]))
		if diff := cmp.Diff(slices.Sorted(strings.Lines(want)), slices.Sorted(strings.Lines(got))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", pair, diff)
		}
	}
}

func TestFASTAAsPeopleSaveIt(t *testing.T) {
	// Eight W score 88, less 14 for a gap of two; W to F scores 1.
	const library, want = ">gap first\nWWWWPP\nWWWW\n>far\nF\n>empty\n", "gap\t74\nfar\t1\nempty\t0\n"
	align := exampletest.Load(t, ".", queryDir(t, "\ufeff>q\r\nwwww\r\nWWWW"))
	for _, text := range []string{
		library,
		strings.TrimSpace(library),
		"\ufeff" + strings.ReplaceAll(library, "\n", "\r\n"),
		strings.ReplaceAll(library, "\n", "\r"),
		"; a comment\n\n" + strings.ReplaceAll(library, "\n", " \n\n"),
		"> gap\tfirst\n  1 wwww pp\n  7 WW--WW*\n>far\nf\n>empty",
	} {
		align.Want(text, want)
	}
	align.Want("", "")
	align.WantFailure("WWWW\n", "--record-start")
	align.WantFailure(">a\nWW?W\n", `sequence "a" holds "?"`)
	exampletest.Load(t, ".", "").WantFailure(library, "--data")
}

func TestBothStages(t *testing.T) {
	data := queryDir(t, ">q\nGGWWWWWWWWY\n")
	hits := exampletest.Load(t, ".", data).Filter(">far\nF\n>near\nWWWWPPWWWWF\n>tie\nWWWWPPWWWWF\n", "--sequences")
	trace := exampletest.Load(t, "trace", data)
	trace.Want(hits, `q against near: score 77, 8 of 11 identical

query       3 WWWW--WWWWY 11
              ||||  ||||:
subject     1 WWWWPPWWWWF 11
`)
	trace.WantFailure("near\t77\n", "--sequences")
	trace.WantFailure("", "no hits")
}
