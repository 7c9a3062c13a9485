package images

import (
	"io"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
)

// Bundle is an image with its bytes.
type Bundle struct {
	Image  box.Image
	Blobs  []box.Blob    // programs by platform, then the data
	Pieces layered.Store // has those of Image.Pieces, which stay in files
}

// NewBundle completes an image from its programs and data, which are among the blobs and have been checked.
func NewBundle(image box.Image, blobs map[box.Digest]box.Blob, pieces layered.Store) Bundle {
	bundle, contents := Bundle{Pieces: pieces}, map[box.Digest][]byte{}
	for _, digest := range image.Parts() {
		bundle.Blobs, contents[digest] = append(bundle.Blobs, blobs[digest]), blobs[digest].Bytes
	}
	bundle.Image, _ = Complete(image, contents)
	return bundle
}

// Program returns the build for a platform, as a sandbox takes it.
func (b Bundle) Program(platform box.Platform) (program box.Program, ok bool) {
	code, ok := b.Image.Programs[platform]
	program.Platform = platform
	if len(b.Image.Pieces) > 0 {
		program.Pieces = b.Pieces.Load
	}
	for _, blob := range b.Blobs {
		switch blob.Digest {
		case code:
			program.Code = blob
		case b.Image.Data:
			program.Data = blob
		}
	}
	return program, ok
}

// Size returns the bytes of all blobs and pieces.
func (b Bundle) Size() (size int64) {
	for _, blob := range b.Blobs {
		size += int64(len(blob.Bytes))
	}
	for _, digest := range b.Image.Pieces {
		size += b.Pieces[digest].Size()
	}
	return size
}

// WriteFile writes packed programs, without common data, as an image file.
func (b Bundle) WriteFile(out io.Writer) error {
	file := layered.NewFileWriter(out)
	for _, manifest := range b.Blobs {
		if err := file.Manifest(manifest); err != nil {
			return err
		}
	}
	for _, digest := range b.Image.Pieces {
		piece, err := b.Pieces.Load(digest)
		if err == nil {
			err = file.Piece(box.Blob{Digest: digest, Bytes: piece})
		}
		if err != nil {
			return err
		}
	}
	return file.Close()
}
