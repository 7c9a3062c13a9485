package layered

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/oddci/oddci/box"
)

// window is what unpacking holds in memory, besides one piece.
const window = 8 << 20

// WriteLayer compresses the archive that fill writes, and hands each piece to keep.
// Equal archives give equal pieces.
func WriteLayer(fill func(*tar.Writer) error, keep func(box.Blob) error) (Layer, error) {
	pieces := &pieceWriter{keep: keep}
	compressor, err := zstd.NewWriter(pieces, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(window))
	if err != nil {
		return Layer{}, err
	}
	plain := &countingWriter{Writer: compressor}
	archive := tar.NewWriter(plain)
	if err := errors.Join(fill(archive), archive.Close(), compressor.Close(), pieces.flush()); err != nil {
		return Layer{}, err
	}
	return Layer{Size: plain.written, Pieces: pieces.written}, nil
}

// Read gives read the layer's archive. It loads one piece at a time.
func (l Layer) Read(load box.PieceLoader, read func(*tar.Reader) error) error {
	decompressor, err := zstd.NewReader(&pieceReader{load: load, left: l.Pieces}, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return err
	}
	defer decompressor.Close()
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
