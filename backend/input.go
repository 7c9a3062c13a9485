package backend

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/taskargs"
	"github.com/oddci/oddci/box"
)

// WriteDirectory writes the archive for [Input.Directory]: every file under root
// that is not hidden, by name, following links to files. The same files give the same bytes.
func WriteDirectory(w io.Writer, root fs.FS) error {
	archive := tar.NewWriter(w)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && Hidden(name) && entry.IsDir():
			return fs.SkipDir
		case err != nil || entry.IsDir() || Hidden(name):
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

// Hidden reports whether a path within an input directory is left out, as .DS_Store is.
func Hidden(path string) bool { return records.Hidden(path) }

// Survey is what a block's own inputs hold.
type Survey struct {
	Records    int64
	Unit       string // what a record is, such as "line" or "read"
	Tasks      int64  // at fixed sizes
	Bytes      int64
	FirstInput []byte   // of the first task
	FirstArgs  []string // likewise, with a seed of 0
}

// SurveyInput is [SurveyInputs] for a block with one input, whose content is nil for a range.
func SurveyInput(block *BlockSpec, content io.Reader) (Survey, error) {
	return SurveyInputs(block, func(int) (io.ReadCloser, error) { return io.NopCloser(content), nil })
}

// SurveyInputs cuts a block's own inputs as the scheduler will, leaving Pre aside.
// Open returns the file or the directory's archive at an index of [BlockSpec.OwnInputs].
// A task that is too large is an error, and so is a file that breaks its format.
func SurveyInputs(block *BlockSpec, open func(index int) (io.ReadCloser, error)) (Survey, error) {
	input, err := block.outline(open)
	if err != nil {
		return Survey{}, err
	}
	defer input.Close()
	grid := input.Grid(block.Chunk, block.Tasks)
	survey := Survey{Records: input.Len, Unit: input.Unit(), Tasks: grid.Tasks(), Bytes: input.Size}
	if survey.FirstArgs, err = block.firstArgs(input, grid); err != nil {
		return survey, &SpecError{block.Name, err.Error()}
	}
	for first := int64(0); first < input.Len; first += grid.Count(first) {
		span, err := input.Span(first, grid.Count(first))
		if err == nil && span.Size > box.MaxPayload {
			err = &SpecError{block.Name, input.Describe(span) + ": " + records.TooLarge(span)}
		}
		if err == nil && first == 0 {
			survey.FirstInput, err = input.Append(nil, span, 0, span.Size)
		}
		if err != nil || input.Size <= box.MaxPayload || block.OwnInputs()[0].Range != nil {
			return survey, err
		}
	}
	return survey, nil
}

// firstArgs also checks the placeholders.
func (b *BlockSpec) firstArgs(input *records.Input, grid records.Grid) ([]string, error) {
	if input.Len == 0 || !b.Pre.IsZero() || !b.HasTasks() {
		return nil, nil
	}
	template, err := b.Template(input, b.AutoChunk)
	if err != nil {
		return nil, err
	}
	span, err := input.Span(0, grid.Count(0))
	if err != nil {
		return nil, err
	}
	args, problem, err := template.Expand(taskargs.Task{Span: span, Number: 1})
	if problem != "" {
		err = fmt.Errorf("%s: %s", input.Describe(span), problem)
	}
	return args, err
}

func (b *BlockSpec) outline(open func(int) (io.ReadCloser, error)) (*records.Input, error) {
	if len(b.Params) > 0 {
		return b.Sweep()
	}
	cutter := records.Cutter{
		Format: string(b.Format), Start: b.RecordStart, Tasks: b.Tasks, Uncut: !b.Pre.IsZero() || !b.HasTasks(), Outline: true,
	}
	var sources []records.Source
	for i, input := range b.OwnInputs() {
		if input.Range != nil {
			if err := input.Range.check(); err != nil {
				return nil, err
			}
		}
		sources = append(sources, records.Source{
			Name: input.Name, Range: (*records.Range)(input.Range), Archive: !input.Directory.IsZero(),
			Open: func() (io.ReadCloser, error) { return open(i) },
		})
	}
	return cutter.Cut(sources...)
}
