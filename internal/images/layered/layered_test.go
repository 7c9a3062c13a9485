package layered_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/testenv"
)

// imageFile returns an image file with one layer, which holds content.
func imageFile(t testing.TB, method layered.Method, content []byte) []byte {
	t.Helper()
	var file bytes.Buffer
	writer := layered.NewFileWriter(&file)
	layer, err := method.WriteLayer(func(archive *tar.Writer) error {
		testenv.Check(t, archive.WriteHeader(&tar.Header{Name: "f", Size: int64(len(content))}))
		_, err := archive.Write(content)
		return err
	}, writer.Piece)
	testenv.Check(t, errors.Join(err, writer.Manifest(layered.Manifest{Layers: []layered.Layer{layer}}.Blob()), writer.Close()))
	return file.Bytes()
}

func TestALayerComesBackFromItsFile(t *testing.T) {
	noise := make([]byte, layered.MaxPiece+1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, c := range []struct {
		method  layered.Method
		content []byte
		pieces  int
	}{{layered.ForData, noise, 2}, {layered.ForProgram("linux-amd64"), bytes.Repeat([]byte("ACGT"), 5000), 1}, {layered.ForData, nil, 1}} {
		file, store := imageFile(t, c.method, c.content), layered.Store{}
		manifests, err := store.AddFile(bytes.NewReader(file), int64(len(file)))
		testenv.Check(t, err)
		layer := testenv.Must(layered.Parse(manifests[0].Bytes)).Layers[0]
		var got []byte
		testenv.Check(t, layer.Read(store.Load, func(archive *tar.Reader) (err error) {
			testenv.Must(archive.Next())
			got, err = io.ReadAll(archive)
			return err
		}))
		if !bytes.Equal(got, c.content) || len(layer.Pieces) != c.pieces {
			t.Errorf("%d bytes came back as %d, in %d pieces", len(c.content), len(got), len(layer.Pieces))
		}
		file[20] ^= 1
		if _, err := store.Load(layer.Pieces[0].Digest); err == nil {
			t.Error("a piece that changed in its file was loaded")
		}
	}
}

func read(file []byte) ([]box.Blob, error) {
	return layered.ReadFile(bytes.NewReader(file), func(box.Blob, int64) error { return nil })
}

func TestDamagedFilesAreRefused(t *testing.T) {
	whole := imageFile(t, layered.ForData, []byte("content"))
	flipped := slices.Clone(whole)
	flipped[20] ^= 1
	damaged := [][]byte{flipped, slices.Concat(whole, whole), slices.Concat(whole[:12], []byte("P\x00\x00\x00\x01x"), whole[12:])}
	for n := range whole {
		damaged = append(damaged, whole[:n])
	}
	for _, file := range damaged {
		if _, err := read(file); !errors.Is(err, layered.ErrFile) {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func FuzzReadFile(f *testing.F) {
	f.Add(imageFile(f, layered.ForData, []byte("content")))
	f.Fuzz(func(t *testing.T, file []byte) {
		store := layered.Store{}
		manifests, err := store.AddFile(bytes.NewReader(file), int64(len(file)))
		if err != nil {
			return
		}
		for _, blob := range manifests {
			for _, piece := range testenv.Must(layered.Parse(blob.Bytes)).Pieces() {
				if content, err := store.Load(piece.Digest); err != nil || int64(len(content)) != piece.Size {
					t.Fatalf("an accepted file lacks a piece: %v", err)
				}
			}
		}
	})
}
