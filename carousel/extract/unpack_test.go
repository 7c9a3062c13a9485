package extract_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/extract"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

type tree = map[string]string

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// read returns a directory's files, and its empty directories with a final slash.
func read(dir string) tree {
	files := tree{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry.Type().IsRegular() {
			files[path] = string(testenv.Must(os.ReadFile(filepath.Join(dir, path))))
		} else if entry.IsDir() && path != "." && len(testenv.Must(os.ReadDir(filepath.Join(dir, path)))) == 0 {
			files[path+"/"] = ""
		}
		return nil
	})
	return files
}

func filesOf(t tree) (files []carousel.File) {
	for path, text := range t {
		path, dir := strings.CutSuffix(path, "/")
		files = append(files, carousel.File{Path: path, Data: []byte(text), Dir: dir, Alone: true})
	}
	return files
}

// record returns one cycle of each tree, as updates of one carousel.
func record(trees ...tree) (cycles [][]byte) {
	sender := testenv.Must(carousel.NewSender(carousel.Config{NoCompression: true}, nil))
	service := testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{}))
	for i, t := range trees {
		testenv.Must(sender.Update(filesOf(t)))
		var cycle bytes.Buffer
		for sender.Cycles() <= i {
			testenv.Must(io.CopyN(&cycle, service, tsmux.PacketSize))
		}
		cycles = append(cycles, cycle.Bytes())
	}
	return cycles
}

func extractTo(t *testing.T, stream []byte, o extract.Options) extract.Extracted {
	t.Helper()
	o.Address = filepath.Join(t.TempDir(), "stream.ts")
	if err := os.WriteFile(o.Address, stream, 0o666); err != nil {
		t.Fatal(err)
	}
	result, err := extract.Extract(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestEveryPublicStreamGivesItsList(t *testing.T) {
	lists := testenv.Must(filepath.Glob(filepath.Join(testenv.Data(t, "streams"), "*.sha256")))
	lists = slices.DeleteFunc(lists, func(list string) bool { return strings.HasSuffix(list, ".v1.sha256") })
	equal(t, 11, len(lists))
	for _, list := range lists {
		dir := t.TempDir()
		result := extractTo(t, testenv.Must(os.ReadFile(strings.TrimSuffix(list, "sha256")+"ts")), extract.Options{Dir: dir})
		var got []string
		for path, text := range read(dir) {
			if !strings.HasSuffix(path, "/") {
				got = append(got, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(text)), path))
			}
		}
		equal(t, slices.Sorted(strings.Lines(string(testenv.Must(os.ReadFile(list))))), slices.Sorted(slices.Values(got)))
		equal(t, true, result.Complete && len(result.Files) == len(got))
	}
}

func TestFramingAndDamageDoNotMatter(t *testing.T) {
	want := tree{"a": strings.Repeat("a", 20_000), "empty": "", "hollow/": ""}
	stream := slices.Concat(record(want, want, want)...)
	each := func(change func(n int, packet []byte) []byte) (changed []byte) {
		for n, packet := range slices.Collect(slices.Chunk(stream, tsmux.PacketSize)) {
			changed = append(changed, change(n, packet)...)
		}
		return changed
	}
	junk := bytes.Repeat([]byte("Gjunk"), 77)
	for name, damaged := range map[string][]byte{
		"192 bytes":  each(func(_ int, p []byte) []byte { return append(make([]byte, 4), p...) }),
		"204 bytes":  each(func(_ int, p []byte) []byte { return append(p, make([]byte, 16)...) }),
		"duplicates": each(func(_ int, p []byte) []byte { return append(p, p...) }),
		"loss":       each(func(n int, p []byte) []byte { return p[:min(n%97, 1)*tsmux.PacketSize] }),
		"junk":       slices.Concat(junk, stream[50:10_000], junk, stream[10_000:len(stream)-99]),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			extractTo(t, damaged, extract.Options{Dir: dir})
			equal(t, want, read(dir))
		})
	}
}

func TestCutCaptures(t *testing.T) {
	first, second := tree{"a": "one", "z": strings.Repeat("1", 50_000)}, tree{"a": "two", "z": strings.Repeat("2", 50_000)}
	cycles := record(first, second)

	dir := t.TempDir()
	result := extractTo(t, cycles[0][:len(cycles[0])/2], extract.Options{Dir: dir})
	equal(t, tree{"a": "one"}, read(dir))
	equal(t, []string{"z"}, result.Missing)

	for _, follow := range []bool{false, true} {
		dir = t.TempDir()
		result = extractTo(t, slices.Concat(cycles[0], cycles[1][:len(cycles[1])*3/4]), extract.Options{Dir: dir, Follow: follow})
		equal(t, first, read(dir))
		equal(t, true, result.Complete)
	}
}

func TestFollowRemovesOnlyWhatItWrote(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/shared", 0o777), os.Mkdir(dir+"/ours", 0o777), os.WriteFile(dir+"/shared/mine", []byte("mine"), 0o666)); err != nil {
		t.Fatal(err)
	}
	stream := slices.Concat(record(
		tree{"shared/old": "1", "ours/old": "1", "deep/er/old": "1", "turns": "file", "back/file": "1", "same": "1"},
		tree{"turns/dir": "2", "back": "file", "same": "1"},
		tree{"turns/dir": "3", "back": "file", "same": "1"},
	)...)
	result := extractTo(t, stream, extract.Options{Dir: dir, Follow: true})
	equal(t, tree{"shared/mine": "mine", "ours/": "", "turns/dir": "3", "back": "file", "same": "1"}, read(dir))
	equal(t, []extract.File{{Path: "back", Size: 4}, {Path: "same", Size: 1}, {Path: "turns/dir", Size: 1}}, result.Files)
}

func TestAFileMayReturnToAnEarlierContent(t *testing.T) {
	first, second := tree{"a": "one", "b": "1", "gone": "1"}, tree{"a": "two", "b": "2"}
	for _, follow := range []bool{false, true} {
		dir := t.TempDir()
		extractTo(t, slices.Concat(record(first, second, first, second, first)...), extract.Options{Dir: dir, Follow: follow})
		equal(t, first, read(dir))
	}
}

func TestLinksInTheOutputLeadNowhere(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := errors.Join(os.WriteFile(outside+"/file", []byte("safe"), 0o666), os.Symlink(outside, dir+"/dir"), os.Symlink(outside+"/file", dir+"/file")); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	result := extractTo(t, record(tree{"dir/file": "new", "file": "new"})[0], extract.Options{Dir: dir})
	equal(t, tree{"file": "safe"}, read(outside))
	equal(t, tree{"file": "new"}, read(dir))
	equal(t, []string{"dir", "dir/file"}, result.Missing)
}

func TestListGivesNoSizeForAFileThatWasOnlyNamed(t *testing.T) {
	stream, path := record(tree{"a": "one", "z": strings.Repeat("1", 50_000)})[0], filepath.Join(t.TempDir(), "cut.ts")
	equal(t, nil, os.WriteFile(path, stream[:len(stream)/2], 0o666))
	files := testenv.Must(extract.List(t.Context(), extract.Source{Address: path}, 0)).Files
	equal(t, []*int64{new(int64(3)), nil}, []*int64{files[0].Size, files[1].Size})
}
