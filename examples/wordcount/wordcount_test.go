package wordcount_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/examples/internal/exampletest"
	"github.com/oddci/oddci/internal/testenv"
)

func TestMain(m *testing.M) { exampletest.Main(m) }

// count does what job.yaml describes, step by step.
func count(t *testing.T, text string) (counts string, reducers int) {
	in, out := t.TempDir(), t.TempDir()
	for i, lines := range slices.Collect(slices.Chunk(slices.Collect(strings.Lines(text)), 3)) {
		result := exampletest.Load(t, "map", "").Filter(strings.Join(lines, ""))
		if err := os.WriteFile(filepath.Join(in, fmt.Sprint(i)), []byte(result), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	shuffled := exampletest.Load(t, "shuffle", "").Run(box.Task{In: in})
	exampletest.Load(t, "partition", "").Run(box.Task{Stdin: strings.NewReader(shuffled), Out: out})
	parts, _ := filepath.Glob(filepath.Join(out, "*"))
	for _, part := range parts {
		counts += exampletest.Load(t, "reduce", "").Filter(exampletest.Read(t, part))
	}
	return counts, len(parts)
}

func TestAgainstSortAndUniq(t *testing.T) {
	reference := exec.Command(testenv.Program(t, "sh"), "-c", `tr -cs A-Za-z '\n' <corpus.txt | tr A-Z a-z | LC_ALL=C sort | uniq -c`)
	want, err := reference.Output()
	if err != nil {
		t.Fatal(err)
	}
	got, reducers := count(t, exampletest.Read(t, "corpus.txt"))
	if !slices.Equal(strings.Fields(got), strings.Fields(string(want))) || reducers != 8 {
		t.Errorf("%d reducers give:\n%s", reducers, got)
	}
}

func TestOddTexts(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "",
		strings.Repeat("a\n", 40): "     40 a\n",
		"\ufeffÉté, été!\r\nb":    "      1 b\n      2 été\n",
	} {
		if got, _ := count(t, text); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
	exampletest.Load(t, "map", "").WantFailure("\xe9t\xe9", "not UTF-8")
}
