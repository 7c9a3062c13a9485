package jobfile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/pack"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
)

const fullJob = `name: résumé
size: 1k
plugins:
  replication: {quiet: 10s}
blocks:
  début: &common
    image: cat.wasm
    input: données.txt
    record-start: ">"
    chunk: 100
    data: common
    args: [-n, 007, {}, "a b"]
    require: mem>=512,arch=arm64
    retries: 0
    timeout: 90s
    memory: 64MiB
    quorum: 3
    post: [cat.wasm, -u]
  files:
    <<: {image: cat.wasm, input: nowhere}
    input: common
  fin:
    after: [début, files]
    pre: cat.wasm
  numbers: {range: 1..1e3, tasks: 4, image: cat.wasm}
  empty:
`

// saved writes a job file beside the files that fullJob names.
func saved(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	err := os.Mkdir(filepath.Join(dir, "common"), 0o777)
	for name, content := range map[string]string{"job.yaml": text, "cat.wasm": string(builtin.Blob().Bytes), "données.txt": "hello\n", "common/a": "a"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "job.yaml")
}

func load(t *testing.T, text string) (backend.JobSpec, error) {
	t.Helper()
	file, err := Read(saved(t, text))
	if err != nil {
		return backend.JobSpec{}, err
	}
	job, err := file.Build(t.Context(), pack.Options{})
	missing := job.Spec.Digests()
	for _, blob := range job.Blobs {
		missing = slices.DeleteFunc(missing, func(digest box.Digest) bool { return digest == blob.Digest })
	}
	if len(missing) != len(job.Inputs) {
		t.Errorf("%d blobs are missing, and there are %d inputs", len(missing), len(job.Inputs))
	}
	for _, paths := range job.Inputs {
		if _, err := os.Stat(paths[0]); err != nil {
			t.Error(err)
		}
	}
	return job.Spec, err
}

func TestABlockPacksItsProgram(t *testing.T) {
	testenv.Program(t, "sort")
	if runtime.GOOS != "linux" {
		t.Skip("packs this machine's programs")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	path := saved(t, "blocks:\n  a: {image: sort, with: [cat, common], hidden: yes, data: common, range: 1..2}\n  b: {image: sort, data: common, after: a}\n")
	testenv.Check(t, os.WriteFile(filepath.Join(filepath.Dir(path), "common", ".env"), nil, 0o600))
	job, err := testenv.Must(Read(path)).Build(t.Context(), pack.Options{})
	testenv.Check(t, err)
	a, b := job.Spec.Blocks[0].Image, job.Spec.Blocks[1].Image
	if !a.NeedsRoot || b.NeedsRoot || a.Data == b.Data || len(job.Report.Hidden) != 1 {
		t.Errorf("the images are %+v and %+v, without %q", a, b, job.Report.Hidden)
	}
	if diff := cmp.Diff([]string{"sort", "cat", "common"}, job.Report.Programs[0].Parts); diff != "" {
		t.Error(diff)
	}
	for _, digest := range slices.Concat(a.Pieces, b.Pieces) {
		testenv.Must(job.Pieces.Load(digest))
	}
}

func TestEveryKey(t *testing.T) {
	got, err := load(t, fullJob)
	if err != nil {
		t.Fatal(err)
	}
	cat := builtin.Blob().Digest
	image := box.Image{Programs: map[box.Platform]box.Digest{box.WASI: cat}}
	data, standIn := got.Blocks[0].Image.Data, got.Blocks[1].Input.Directory
	require, _ := box.ParseRequirements("mem>=512,arch=arm64")
	want := backend.JobSpec{
		Name: "résumé", Size: 1000, Plugins: map[string]backend.Settings{"serendipity": nil, "replication": {"quiet": "10s"}},
		Blocks: []backend.BlockSpec{
			{
				Name: "début", Image: box.Image{Programs: image.Programs, Data: data},
				Input:       backend.Input{Name: "données.txt", File: standIn},
				RecordStart: ">", Chunk: 100, Args: []string{"-n", "007", "{}", "a b"}, Require: require, Quorum: 3,
				Limits: box.Limits{Time: 90 * time.Second, Memory: 64 << 20}, Post: backend.Step{Program: cat, Args: []string{"-u"}},
			},
			{Name: "files", Image: image, Input: backend.Input{Name: "common", Directory: standIn}, Retries: 2},
			{Name: "fin", After: []string{"début", "files"}, Pre: backend.Step{Program: cat}, Retries: 2},
			{Name: "numbers", Image: image, Input: backend.Input{Range: &backend.Range{First: 1, Last: 1000}}, Tasks: 4, Retries: 2},
			{Name: "empty", Input: backend.Input{File: box.NewBlob(nil).Digest}, Retries: 2},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" || data.IsZero() || standIn.IsZero() {
		t.Errorf("data %v, spec (-want +got):\n%s", data, diff)
	}
}

func TestEditorsMakeNoDifference(t *testing.T) {
	want, _ := load(t, fullJob)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fullJob)
	for name, text := range map[string]string{
		"CRLF":              strings.ReplaceAll(fullJob, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(fullJob, "\n", "\r"),
		"byte-order mark":   "\ufeff" + fullJob,
		"UTF-16":            utf16,
		"combining accents": norm.NFD.String(fullJob),
		"mixed accents":     strings.Replace(fullJob, "début", norm.NFD.String("début"), 1),
		"a bare >":          strings.Replace(fullJob, `">"`, ">", 1),
		"leading zeros":     strings.Replace(fullJob, "chunk: 100", "chunk: 0100", 1),
		"document marks":    "---\n" + fullJob + "---\n",
		"spelling of keys":  strings.NewReplacer("image:", "Image:", "record-start", "RECORD_START").Replace(fullJob),
	} {
		got, err := load(t, text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 0, "no blocks"},
		{"- a\n- b", 1, "want the keys of a job"},
		{"name: x\nblock:\n  a:", 2, `unknown key "block"`},
		{"blocks:\n  a:\n    imgae: cat.wasm", 3, `unknown key "imgae"`},
		{"blocks:\n  a:\n  b:\n  a:", 4, `duplicate name: "a" is already on line 2`},
		{"blocks:\n  a:\n    tasks: 1\n    Tasks: 2", 4, "duplicate"},
		{"blocks:\n  a:\n  b:\n    after:\n      - a\n      - c", 6, `no block is called "c"`},
		{"blocks:\n  a:\n    after: c\n  b:\n    after: a\n  c:\n    after: b", 3, "a after c after b after a"},
		{"blocks:\n  a:\n    after: a", 3, "a after a"},
		{"blocks:\n  a:\n    range: 1..2\n    image: gone", 4, `"gone" does not exist`},
		{"blocks:\n  a:\n    input: gone", 3, "does not exist"},
		{"blocks:\n  a:\n\n    post: gone", 4, "does not exist"},
		{"blocks:\n  a:\n    data: cat.wasm", 3, "is a file"},
		{"blocks:\n  a:\n    pre: données.txt", 3, "données.txt"},
		{"blocks:\n  a:\n    range: 1..2\n    image: [cat.wasm, cat.wasm]", 4, "both for wasi"},
		{"blocks:\n  a:\n    image: cat.wasm", 2, "nothing to work on"},
		{"blocks:\n  a:\n    image:", 3, "has no value"},
		{"blocks:\n  a:\n    range: 9..1", 3, "backwards"},
		{"blocks:\n  a:\n    tasks: 0", 3, "out of range"},
		{"blocks:\n  a:\n    tasks: [1]", 3, "want one value"},
		{"blocks:\n  a:\n    record-start: #", 3, "in quotes"},
		{"blocks:\n  a:\n    record-start: !", 3, "in quotes"},
		{"blocks:\n  a:\n    args:\n      - !x", 4, "in quotes"},
		{"blocks:\n  a:\n    memory: 512", 3, "has no unit"},
		{"blocks:\n  a:\n    format: xml", 2, "no format"},
		{"blocks:\n  a:\n    range: 1..2\n    input: cat.wasm", 2, "all files"},
		{"blocks:\n  a:\n    timeout: 30", 3, "with its unit"},
		{"blocks:\n  a:\n    args: -n 5", 3, "write a list"},
		{"blocks:\n  a:\n    require: mem", 3, "comparison"},
		{"blocks:\n  a:\n  b: {tasks: 2, chunk: 2}", 3, "not both"},
		{"blocks:\n  a:\n  b: {after: a, range: 1..2}", 3, "exactly one"},
		{"blocks:\n  a:\n  b: {input: common, tasks: 2}", 3, "each file of a directory"},
		{"blocks:\n  a: &a\n    <<: *a\n    x: 1", 4, "unknown key"},
		{"blocks:\n  a:\nplugins: [turbo]", 3, `no plugin "turbo"`},
		{"blocks:\n  a:\n\ttasks: 1", 3, "not tabs"},
		{"blocks:\n  a:\n  d\xe9but:", 3, "save the file as UTF-8"},
		{"blocks:\n  a:\n---\nblocks:\n  b:", 3, "second job"},
		{strings.Repeat("#\n", maxFileBytes), 0, "at most 4 MiB"},
	} {
		for _, text := range []string{c.text, strings.ReplaceAll(c.text, "\n", "\r\n")} {
			_, err := load(t, text)
			if fault, ok := errors.AsType[*Error](err); !ok || fault.Line != c.line || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%.80q gives %v, want %q on line %d", text, err, c.want, c.line)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(fullJob)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse(strings.NewReader(text), "job.yaml")
		if _, located := errors.AsType[*Error](err); !located && len(file.Graph.Priorities()) != len(file.Spec.Blocks) {
			t.Error("a block has no priority")
		}
	})
}
