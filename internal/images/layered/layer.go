package layered

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"

	"github.com/oddci/oddci/box"
)

// windowBits is Brotli's largest window, 16 MiB. Unpacking holds that in memory, besides one piece.
const windowBits = 24

// Method is how a layer is compressed.
type Method struct {
	Quality int // Brotli's
	Filter  Filter
}

// ForData is the method for common data, which may be large.
var ForData = Method{Quality: 5}

// ForProgram returns the method for a platform's programs. Quality 10 would make
// them a twentieth smaller, and take ten times as long.
func ForProgram(platform box.Platform) Method {
	method := Method{Quality: 6}
	if platform == box.Linux("amd64") {
		method.Filter = X86
	}
	return method
}

// WriteLayer is [Method.WriteLayer] with [ForData].
func WriteLayer(fill func(*tar.Writer) error, keep func(box.Blob) error) (Layer, error) {
	return ForData.WriteLayer(fill, keep)
}

// WriteLayer compresses the archive that fill writes, and hands each piece to keep.
// Equal archives give equal pieces.
func (m Method) WriteLayer(fill func(*tar.Writer) error, keep func(box.Blob) error) (Layer, error) {
	pieces := &pieceWriter{keep: keep}
	compressor := brotli.NewWriterOptions(pieces, brotli.WriterOptions{Quality: m.Quality, LGWin: windowBits})
	blocks := &blockWriter{out: compressor, filter: m.Filter}
	archive := tar.NewWriter(blocks)
	if err := fill(archive); err != nil {
		return Layer{}, err
	}
	if err := errors.Join(archive.Close(), blocks.flush(), compressor.Close(), pieces.flush()); err != nil {
		return Layer{}, err
	}
	return Layer{Size: blocks.written, Filter: m.Filter, Pieces: pieces.written}, nil
}

// Read gives read the layer's archive. It loads one piece at a time.
func (l Layer) Read(load box.PieceLoader, read func(*tar.Reader) error) error {
	plain := io.LimitReader(brotli.NewReader(&pieceReader{load: load, left: l.Pieces}), l.Size)
	if l.Filter == X86 {
		plain = &x86Reader{in: plain, left: l.Size, block: make([]byte, min(l.Size, filterBlock))}
	}
	return read(tar.NewReader(plain))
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
