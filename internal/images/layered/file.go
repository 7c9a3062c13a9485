package layered

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/oddci/oddci/box"
)

// An image file, as oddci pack writes it, holds a manifest for each platform and their pieces:
//
//	"OddCI image\n"  {kind:8 length:32 bytes}…  'E' 0:32
//
// The kind is 'M' for a manifest and 'P' for a piece. They come in any order.
const (
	fileMagic    = "OddCI image\n"
	recordHeader = 5

	manifestRecord = 'M'
	pieceRecord    = 'P'
	endRecord      = 'E'

	maxManifests = 16
	maxPieces    = 1 << 16
)

// ErrFile is the error of what is not a whole image file.
var ErrFile = errors.New("it is not a whole file from oddci pack")

// IsFile reports whether an image file starts with these bytes.
func IsFile(start []byte) bool { return bytes.HasPrefix(start, []byte(fileMagic)) }

// FileWriter writes an image file.
type FileWriter struct {
	out   io.Writer
	start string // what has yet to go before the first record
}

// NewFileWriter returns a writer of an image file to out.
func NewFileWriter(out io.Writer) *FileWriter { return &FileWriter{out, fileMagic} }

// Piece adds a piece.
func (w *FileWriter) Piece(piece box.Blob) error { return w.record(pieceRecord, piece.Bytes) }

// Manifest adds an encoded manifest.
func (w *FileWriter) Manifest(manifest box.Blob) error {
	return w.record(manifestRecord, manifest.Bytes)
}

// Close ends the file, and leaves the underlying writer open.
func (w *FileWriter) Close() error { return w.record(endRecord, nil) }

func (w *FileWriter) record(kind byte, content []byte) error {
	header := binary.BigEndian.AppendUint32(append([]byte(w.start), kind), uint32(len(content)))
	w.start = ""
	if _, err := w.out.Write(header); err != nil {
		return err
	}
	_, err := w.out.Write(content)
	return err
}

// ReadFile reads an image file to its end, and returns its manifests. It hands each piece
// to keep with its offset in the file, and then checks that they are what the manifests list.
func ReadFile(in io.Reader, keep func(piece box.Blob, offset int64) error) (manifests []box.Blob, err error) {
	start := make([]byte, len(fileMagic))
	if _, err := io.ReadFull(in, start); err != nil || !IsFile(start) {
		return nil, fileError(err, "it starts like something else")
	}
	sizes := map[box.Digest]int64{}
	for offset, count := int64(len(fileMagic)), 0; ; count++ {
		kind, content, err := readRecord(in)
		if err != nil {
			return nil, err
		}
		blob := box.NewBlob(content)
		offset += recordHeader
		switch {
		case kind == endRecord:
			return manifests, checkFileEnd(in, manifests, sizes)
		case kind == manifestRecord && len(manifests) < maxManifests:
			manifests = append(manifests, blob)
		case kind == pieceRecord && count < maxPieces:
			sizes[blob.Digest] = int64(len(content))
			if err := keep(blob, offset); err != nil {
				return nil, err
			}
		default:
			return nil, fileError(nil, "it has an unknown record, or too many")
		}
		offset += int64(len(content))
	}
}

func readRecord(in io.Reader) (kind byte, content []byte, err error) {
	var header [recordHeader]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return 0, nil, fileError(err, "it is cut short")
	}
	length := binary.BigEndian.Uint32(header[1:])
	if length > MaxPiece {
		return 0, nil, fileError(nil, "a record is larger than 4 MiB")
	}
	content = make([]byte, length)
	if _, err := io.ReadFull(in, content); err != nil {
		return 0, nil, fileError(err, "it is cut short")
	}
	return header[0], content, nil
}

func checkFileEnd(in io.Reader, manifests []box.Blob, sizes map[box.Digest]int64) error {
	if n, err := io.ReadFull(in, make([]byte, 1)); n > 0 || !errors.Is(err, io.EOF) {
		return fileError(err, "something follows its end")
	}
	listed := map[box.Digest]bool{}
	for _, blob := range manifests {
		manifest, err := Parse(blob.Bytes)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrFile, err)
		}
		for _, piece := range manifest.Pieces() {
			if sizes[piece.Digest] != piece.Size {
				return fileError(nil, "a piece is missing or damaged")
			}
			listed[piece.Digest] = true
		}
	}
	if len(manifests) == 0 || len(listed) != len(sizes) {
		return fileError(nil, "a manifest is missing")
	}
	return nil
}

// fileError blames the file, unless reading it failed for another reason than its end.
func fileError(readErr error, problem string) error {
	if readErr != nil && !errors.Is(readErr, io.EOF) && !errors.Is(readErr, io.ErrUnexpectedEOF) {
		return readErr
	}
	return fmt.Errorf("%w: %s; pack it again", ErrFile, problem)
}

// Store has pieces where they lie in open image files, so that none is held in memory.
type Store map[box.Digest]*io.SectionReader

// AddFile checks an image file, adds its pieces, and returns its manifests. The file must stay open.
func (s Store) AddFile(file io.ReaderAt, size int64) ([]box.Blob, error) {
	return ReadFile(io.NewSectionReader(file, 0, size), func(piece box.Blob, offset int64) error {
		s[piece.Digest] = io.NewSectionReader(file, offset, int64(len(piece.Bytes)))
		return nil
	})
}

// Load is a [box.PieceLoader].
func (s Store) Load(digest box.Digest) ([]byte, error) {
	section, ok := s[digest]
	if !ok {
		return nil, fmt.Errorf("the image has no piece %.12s", digest)
	}
	content := make([]byte, section.Size())
	if _, err := section.ReadAt(content, 0); err != nil {
		return nil, err
	}
	if box.NewBlob(content).Digest != digest {
		return nil, errors.New("the image's file changed while it was in use; try again")
	}
	return content, nil
}
