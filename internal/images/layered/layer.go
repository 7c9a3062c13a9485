package layered

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"

	"github.com/oddci/oddci/box"
)

// windowBits is Brotli's largest window, 16 MiB. Unpacking holds that in memory, besides one piece.
const windowBits = 24

// Effort is how hard a layer is compressed, as a quality of Brotli. Of the compressors
// in pure Go, only Brotli comes near xz, and it unpacks five times as fast as LZMA does.
type Effort int

// Hard takes some 25 times as long as Quick, and makes programs a tenth smaller.
const (
	Quick Effort = 5
	Hard  Effort = 10
)

// WriteLayer is [Effort.WriteLayer] at [Quick].
func WriteLayer(fill func(*tar.Writer) error, keep func(box.Blob) error) (Layer, error) {
	return Quick.WriteLayer(fill, keep)
}

// WriteLayer compresses the archive that fill writes, and hands each piece to keep.
// Equal archives give equal pieces.
func (e Effort) WriteLayer(fill func(*tar.Writer) error, keep func(box.Blob) error) (Layer, error) {
	pieces := &pieceWriter{keep: keep}
	compressor := brotli.NewWriterOptions(pieces, brotli.WriterOptions{Quality: int(e), LGWin: windowBits})
	buffered := bufio.NewWriterSize(compressor, 1<<20) // Brotli sizes its tables by the first write
	plain := &countingWriter{Writer: buffered}
	archive := tar.NewWriter(plain)
	if err := fill(archive); err != nil {
		return Layer{}, err
	}
	if err := errors.Join(archive.Close(), buffered.Flush(), compressor.Close(), pieces.flush()); err != nil {
		return Layer{}, err
	}
	return Layer{Size: plain.written, Pieces: pieces.written}, nil
}

// Read gives read the layer's archive. It loads one piece at a time.
func (l Layer) Read(load box.PieceLoader, read func(*tar.Reader) error) error {
	decompressor := brotli.NewReader(&pieceReader{load: load, left: l.Pieces})
	return read(tar.NewReader(io.LimitReader(decompressor, l.Size)))
}

type countingWriter struct {
	io.Writer
	written int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.written += int64(n)
	return n, err
}

type pieceWriter struct {
	keep    func(box.Blob) error
	open    []byte
	written []Piece
}

func (w *pieceWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		n := min(len(p)-written, MaxPiece-len(w.open))
		w.open = append(w.open, p[written:written+n]...)
		written += n
		if len(w.open) == MaxPiece {
			err = w.flush()
		}
	}
	return written, err
}

func (w *pieceWriter) flush() error {
	if len(w.open) == 0 {
		return nil
	}
	piece := box.NewBlob(w.open)
	w.written, w.open = append(w.written, Piece{piece.Digest, int64(len(piece.Bytes))}), nil
	return w.keep(piece)
}

type pieceReader struct {
	load   box.PieceLoader
	left   []Piece
	unread []byte
}

func (r *pieceReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if len(r.left) == 0 {
			return 0, io.EOF
		}
		piece, err := r.load(r.left[0].Digest)
		if err != nil {
			return 0, fmt.Errorf("piece %.12s: %w", r.left[0].Digest, err)
		}
		r.unread, r.left = piece, r.left[1:]
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
