package dve_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

// file is an entry of a layer.
type file struct {
	tar.Header
	content string
}

func regular(name string, mode int64, content string) file {
	return file{tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: mode, Size: int64(len(content))}, content}
}

func symlink(name, target string) file {
	return file{Header: tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}}
}

func hardLink(name, target string) file {
	return file{Header: tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: target}}
}

// pieces stands for a box's cache.
type pieces struct {
	blobs map[box.Digest][]byte
	loads int
}

func newPieces() *pieces { return &pieces{blobs: map[box.Digest][]byte{}} }

func (p *pieces) load(digest box.Digest) ([]byte, error) {
	p.loads++
	if blob, ok := p.blobs[digest]; ok {
		return blob, nil
	}
	return nil, errors.New("it is not in the cache")
}

func tarOf(files ...file) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, f := range files {
		_ = writer.WriteHeader(&f.Header)
		_, _ = writer.Write([]byte(f.content))
	}
	writer.Close()
	return archive.Bytes()
}

// keep is [layered.WriteLayer] for any bytes, and far quicker.
func (p *pieces) keep(archive []byte) layered.Layer {
	var compressed bytes.Buffer
	compressor := brotli.NewWriterLevel(&compressed, brotli.BestSpeed)
	testenv.Must(compressor.Write(archive))
	compressor.Close()
	layer := layered.Layer{Size: int64(len(archive))}
	for piece := range slices.Chunk(compressed.Bytes(), layered.MaxPiece) {
		blob := box.NewBlob(piece)
		p.blobs[blob.Digest] = piece
		layer.Pieces = append(layer.Pieces, layered.Piece{Digest: blob.Digest, Size: int64(len(piece))})
	}
	return layer
}

func (p *pieces) manifest(m layered.Manifest, layers ...[]file) box.Blob {
	for _, files := range layers {
		m.Layers = append(m.Layers, p.keep(tarOf(files...)))
	}
	return m.Blob()
}

func (p *pieces) asData(program box.Program, layers ...[]file) box.Program {
	program.Data, program.Pieces = p.manifest(layered.Manifest{}, layers...), p.load
	return program
}

func TestCommonDataInLayers(t *testing.T) {
	secret := filepath.Join(writeTree(t, map[string]string{"secret": "kept"}), "secret")
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		guest = newPieces().asData(guest,
			[]file{regular("d/a", 0o600, "1"), hardLink("hard", "d/a"), symlink("d/absolute", "/d/b")},
			[]file{regular("d/b", 0o4777, "2"), symlink("up", "../../../d"), symlink("out", secret)})
		run(t, guest, "read d/a + read hard + read d/absolute + read up/b").wantOutput(t, "1122")
		for _, script := range []string{"read out", "write d/a 1", "write d/b 1", "remove hard", "chmod d/a", "link d/b $TMPDIR/b"} {
			if script != "chmod d/a" || guest.Platform != box.WASI { // which Go leaves undone there
				run(t, guest, script).wantRefused(t, script)
			}
		}
	})
}

func TestAModuleInLayers(t *testing.T) {
	p := newPieces()
	code := p.manifest(layered.Manifest{Platform: box.WASI, Program: "/bin/copy"}, []file{regular("bin/copy", 0o755, string(builtin.Blob().Bytes))})
	runOn(t, shared, box.Program{Platform: box.WASI, Code: code, Pieces: p.load}, box.Task{Stdin: strings.NewReader("x")}).wantOutput(t, "x")
}

func TestALayerIsUnpackedOnceAndKeptWithinTheLimit(t *testing.T) {
	dir, p := t.TempDir(), newPieces()
	pool := newPool(t, dve.Options{Dir: dir, Workers: 1, CacheSize: 1 << 20})
	large := func(name string, i int) []file {
		return []file{regular(name, 0o644, fmt.Sprint(i, strings.Repeat("x", 300<<10)))}
	}
	for i := range 8 {
		testenv.Check(t, pool.Prepare(t.Context(), p.asData(builtin.Program(), large("runtime", 0), large("script", i))))
		// Each is in its layer, and linked into its image.
		if kept, _ := filepath.Glob(filepath.Join(dir, "*", "store", "*", "script")); len(kept) != 2*min(i+1, 2) || p.loads != i+2 {
			t.Fatalf("after %d images it has loaded %d layers, and keeps %q", i+1, p.loads, kept)
		}
	}
}

func TestAMissingPieceIsNotTheImagesFault(t *testing.T) {
	pool, p := newPool(t, dve.Options{}), newPieces()
	program := p.asData(builtin.Program(), []file{regular("late", 0o644, "")})
	blobs := maps.Clone(p.blobs)
	clear(p.blobs)
	if err := pool.Prepare(t.Context(), program); err == nil || dve.Unfit(err) {
		t.Errorf("got %v", err)
	}
	p.blobs = blobs
	testenv.Check(t, pool.Prepare(t.Context(), program))
}

func TestUnfitLayers(t *testing.T) {
	plain := regular("a", 0o644, "")
	for i, c := range []struct {
		want   string
		layers [][]file
	}{
		{"stay inside", [][]file{{regular("../x", 0o644, "")}}},
		{"stay inside", [][]file{{regular("/x", 0o644, "")}}},
		{"each name in it 255", [][]file{{regular(strings.Repeat("x", 256), 0o644, "")}}},
		{"there already", [][]file{{symlink("a", "."), regular("a/x", 0o644, "")}}},
		{"there already", [][]file{{plain, plain}}},
		{"earlier file", [][]file{{hardLink("a", "../lock")}}},
		{"earlier file", [][]file{{symlink("a", "b"), hardLink("c", "a")}}},
		{"only files", [][]file{{{Header: tar.Header{Name: "null", Typeflag: tar.TypeChar}}}}},
		{"two layers", [][]file{{symlink("a", ".")}, {regular("a/x", 0o644, "")}}},
		{"two layers", [][]file{{plain}, {regular("a", 0o644, "other")}}},
		{"over 256 layers", make([][]file, 257)},
	} {
		err := shared.Prepare(t.Context(), newPieces().asData(builtin.Program(), c.layers...))
		if !dve.Unfit(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("case %d: got %v, want %q", i, err, c.want)
		}
	}
}

func FuzzALayerUnpacksOrIsUnfit(f *testing.F) {
	whole := tarOf(regular("d/a", 0o755, "1"), hardLink("b", "d/a"), symlink("d/c", "../../b"))
	f.Add(whole)
	f.Add(whole[:513])
	f.Fuzz(func(t *testing.T, archive []byte) {
		p, program := newPieces(), builtin.Program()
		program.Data, program.Pieces = layered.Manifest{Layers: []layered.Layer{p.keep(archive)}}.Blob(), p.load
		if err := shared.Prepare(t.Context(), program); err != nil && !dve.Unfit(err) {
			t.Error(err)
		}
	})
}
