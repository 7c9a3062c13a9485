package backend

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
)

// WriteDirectory writes the archive for [Input.Directory]: every file under root,
// by name, following links to files. The same files give the same bytes.
func WriteDirectory(w io.Writer, root fs.FS) error {
	archive := tar.NewWriter(w)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := fs.Stat(root, name)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%q is neither a file nor a link to one: move it out of the input directory", name)
		}
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o644}); err != nil {
			return err
		}
		_, err = io.Copy(archive, file)
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// Survey is what a block's own input holds.
type Survey struct {
	Records    int64
	Tasks      int64 // at fixed sizes
	Bytes      int64
	FirstInput []byte // of the first task
}

// SurveyInput cuts a block's own input as the scheduler will, leaving Pre aside.
// The content is the file or the directory's archive, and nil for a range; the
// block's digests only say which. A task that is too large is an error, and so is
// a file whose lines end in CR alone.
func SurveyInput(block *BlockSpec, content io.Reader) (Survey, error) {
	var input *records.Input
	var err error
	switch source := block.Input; {
	case source.Range != nil:
		if err = source.Range.check(); err == nil {
			input = records.FromRange(source.Range.First, source.Range.Last)
		}
	case !source.Directory.IsZero():
		input, err = records.Outline.Archive(content)
	default:
		input, err = records.Outline.Text(content, block.RecordStart)
	}
	if err != nil {
		return Survey{}, err
	}
	defer input.Close()
	grid := records.NewGrid(input.Len, block.Chunk, block.Tasks)
	survey := Survey{Records: input.Len, Tasks: grid.Tasks(), Bytes: input.Size}
	for first := int64(0); first < input.Len; first += grid.Count(first) {
		span, err := input.Span(first, grid.Count(first))
		if err == nil && span.Size > box.MaxPayload {
			err = &SpecError{block.Name, input.Describe(span) + ": " + records.TooLarge(span)}
		}
		if err == nil && first == 0 {
			if survey.FirstInput, err = input.Append(nil, span, 0, span.Size); err == nil && !input.Files() {
				err = block.checkLineEnds(survey.FirstInput)
			}
		}
		if err != nil || input.Size <= box.MaxPayload || block.Input.Range != nil {
			return survey, err
		}
	}
	return survey, nil
}

// checkLineEnds looks at the first task's input, which without any LF is all of it.
func (b *BlockSpec) checkLineEnds(input []byte) error {
	wantsRecords := b.Pre.IsZero() && b.Tasks != 1
	if wantsRecords && !bytes.Contains(input, []byte("\n")) && bytes.Contains(bytes.TrimRight(input, "\r"), []byte("\r")) {
		return &SpecError{b.Name, `the input's lines end in CR alone, so it would be one record: convert it with tr '\r' '\n', or put it in a directory to make it one task`}
	}
	return nil
}
