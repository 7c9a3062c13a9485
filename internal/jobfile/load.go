package jobfile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
)

// Store keeps a blob, as [backend.Blobs.Put] does.
type Store func(ctx context.Context, content io.Reader) (digest box.Digest, size int64, err error)

// Load builds the job's programs, stores them with its data and inputs, and
// returns the spec to submit. Under native, the Go packages of images become
// executables. An error is an [*Error] unless the store is at fault.
func (f *File) Load(ctx context.Context, store Store, native bool) (backend.JobSpec, error) {
	if err := f.Check(); err != nil {
		return backend.JobSpec{}, err
	}
	l := loader{f, store, native, map[programKey]program{}, map[string]box.Digest{}, map[string]backend.Input{}}
	spec := f.copySpec()
	for i, source := range f.sources {
		block := &spec.Blocks[i]
		err := l.loadPrograms(ctx, block, source)
		if err == nil && source.data.line > 0 {
			block.Image.Data, err = once(l.data, f.resolve(source.data), func() (box.Digest, error) { return l.loadData(ctx, source.data) })
		}
		if err == nil && source.input.line > 0 {
			block.Input, err = once(l.inputs, f.resolve(source.input), func() (backend.Input, error) { return l.loadInput(ctx, source.input) })
		}
		if err == nil && f.lacksInput(i) {
			block.Input.File, _, err = store(ctx, bytes.NewReader(nil))
		}
		if err != nil {
			return backend.JobSpec{}, err
		}
	}
	return spec, f.locate(spec.Validate())
}

func (f *File) copySpec() backend.JobSpec {
	spec := f.Spec
	spec.Blocks, spec.Plugins = slices.Clone(spec.Blocks), maps.Clone(spec.Plugins)
	return spec
}

// loader loads each path once, however many blocks name it.
type loader struct {
	*File
	store    Store
	native   bool
	programs map[programKey]program
	data     map[string]box.Digest
	inputs   map[string]backend.Input
}

type programKey struct {
	path   string
	native bool
}

type program = map[box.Platform]box.Digest

func once[K comparable, V any](loaded map[K]V, key K, load func() (V, error)) (value V, err error) {
	value, known := loaded[key]
	if !known {
		value, err = load()
		loaded[key] = value
	}
	return value, err
}

func (l loader) loadPrograms(ctx context.Context, block *backend.BlockSpec, source sources) (err error) {
	for _, named := range source.image {
		build, err := l.loadProgram(ctx, named, l.native)
		if err != nil {
			return err
		}
		if block.Image.Programs == nil {
			block.Image.Programs = program{}
		}
		before := len(block.Image.Programs)
		if maps.Copy(block.Image.Programs, build); len(block.Image.Programs) == before {
			return l.errorf(named.line, "%.200q is for the same platform as a program before it: give one for each platform", named.text)
		}
	}
	if block.Pre.Program, err = l.loadStep(ctx, source.pre); err == nil {
		block.Post.Program, err = l.loadStep(ctx, source.post)
	}
	return err
}

func (l loader) loadStep(ctx context.Context, named mention) (box.Digest, error) {
	if named.line == 0 {
		return box.Digest{}, nil
	}
	build, err := l.loadProgram(ctx, named, false)
	if err == nil && build[box.WASI].IsZero() {
		err = l.errorf(named.line, "%.200q is native, and pre and post run in the station's WASI sandbox: name a .wasm file or a Go package", named.text)
	}
	return build[box.WASI], err
}

func (l loader) loadProgram(ctx context.Context, named mention, native bool) (program, error) {
	path := l.resolve(named)
	return once(l.programs, programKey{path, native}, func() (program, error) {
		bundle, err := images.Load(ctx, images.Source{Programs: []string{path}, Native: native})
		if err != nil {
			return nil, &Error{l.path, named.line, err}
		}
		_, _, err = l.store(ctx, bytes.NewReader(bundle.Blobs[0].Bytes))
		return bundle.Image.Programs, err
	})
}

func (l loader) loadData(ctx context.Context, named mention) (box.Digest, error) {
	blob, err := images.LoadData(l.resolve(named))
	if err != nil {
		return box.Digest{}, &Error{l.path, named.line, err}
	}
	_, _, err = l.store(ctx, bytes.NewReader(blob.Bytes))
	return blob.Digest, err
}

// loadInput streams a file, or the archive of a directory, into the store.
func (l loader) loadInput(ctx context.Context, named mention) (backend.Input, error) {
	input, path := backend.Input{Name: asName(named.text)}, l.resolve(named)
	file, err := os.Open(path)
	if err != nil {
		return input, &Error{l.path, named.line, err}
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		input.File, _, err = l.store(ctx, file)
		return input, err
	}
	archive, writer := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := backend.WriteDirectory(writer, os.DirFS(path))
		writer.CloseWithError(err)
		packed <- err
	}()
	input.Directory, _, err = l.store(ctx, archive)
	archive.Close()
	if err := <-packed; err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return input, &Error{l.path, named.line, err}
	}
	return input, err
}
