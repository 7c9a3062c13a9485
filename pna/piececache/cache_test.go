package piececache_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/pna/piececache"
)

const pieceSize = 1000

func open(dir string, pieces int64) *piececache.Cache {
	// Half of the limit is for unpacked copies.
	return piececache.Open(piececache.Config{Dir: filepath.Join(dir, "pieces"), Limit: 2 * pieces * pieceSize, TrimUnpacked: func(int64) {}})
}

func blob(name byte) box.Blob { return box.NewBlob(bytes.Repeat([]byte{name}, pieceSize)) }

func piece(name byte) layered.Piece { return layered.Piece{Digest: blob(name).Digest, Size: pieceSize} }

// layers has a layer of one piece for each letter.
func layers(names string) (all []layered.Layer) {
	for _, name := range []byte(names) {
		all = append(all, layered.Layer{Size: pieceSize, Pieces: []layered.Piece{piece(name)}})
	}
	return all
}

func receive(t *testing.T, c *piececache.Cache, names string) {
	t.Helper()
	testenv.Check(t, c.Reserve(layers(names)))
	for _, name := range []byte(names) {
		testenv.Check(t, c.Put(blob(name)))
	}
}

func wantHeld(t *testing.T, c *piececache.Cache, want string) {
	t.Helper()
	var held []byte
	for name := byte('a'); name <= 'z'; name++ {
		if c.Has(piece(name)) {
			held = append(held, name)
		}
	}
	if string(held) != want {
		t.Errorf("the cache holds %q, want %q", held, want)
	}
}

func TestTheLeastRecentlyUsedGoFirstAlsoAfterARestart(t *testing.T) {
	dir := t.TempDir()
	c := open(dir, 3)
	for _, job := range []string{"a", "b", "c", "a"} {
		receive(t, c, job)
		c.Release(layers(job))
	}
	c = open(dir, 3)
	wantHeld(t, c, "abc")
	receive(t, c, "d")
	wantHeld(t, c, "acd")
	wantHeld(t, open(dir, 1), "d")
	if files := testenv.Must(os.ReadDir(filepath.Join(dir, "pieces"))); len(files) != 1 {
		t.Errorf("%d files are on disk", len(files))
	}
}

func TestReservedLayersStayAndCountOnce(t *testing.T) {
	c := open(t.TempDir(), 3)
	receive(t, c, "ab")
	receive(t, c, "ac")
	if err := c.Reserve(layers("d")); !errors.Is(err, dve.ErrNoRoom) {
		t.Errorf("a fourth layer: %v", err)
	}
	c.Release(layers("ab"))
	receive(t, c, "d")
	wantHeld(t, c, "acd")
}

func TestOneDamagedPieceHasAllChecked(t *testing.T) {
	dir := t.TempDir()
	c := open(dir, 3)
	receive(t, c, "abc")
	path := func(name byte) string { return filepath.Join(dir, "pieces", blob(name).Digest.String()) }
	testenv.Check(t, os.WriteFile(path('a'), blob('x').Bytes, 0o600))
	testenv.Check(t, os.Remove(path('c')))
	if _, err := c.Load(blob('a').Digest); !errors.Is(err, piececache.ErrLost) {
		t.Errorf("got %v", err)
	}
	wantHeld(t, c, "b")
	testenv.Check(t, c.Put(blob('a')))
	if !bytes.Equal(testenv.Must(c.Load(blob('a').Digest)), blob('a').Bytes) {
		t.Error("the piece is not mended")
	}
}
