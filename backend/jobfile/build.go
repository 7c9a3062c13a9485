package jobfile

import (
	"context"
	"maps"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
)

// Job is a job file with its programs built.
type Job struct {
	// Spec is complete but for the digests of Inputs, which are placeholders.
	Spec  backend.JobSpec
	Blobs []box.Blob // programs and common data, each once
	// Inputs are the paths of the blocks' files and directories, by the block's
	// index. They may be large, so the caller streams them to its station.
	Inputs map[int][]string
	// Programs and Data are the paths that Blobs were made from.
	Programs, Data []string
}

// Build reads or compiles the job's programs and packs its common data. Under
// native, the Go packages of images become executables. Its errors are [*Error].
func (f *File) Build(ctx context.Context, native bool) (Job, error) {
	if err := f.Check(); err != nil {
		return Job{}, err
	}
	b := builder{f, native, map[programKey]program{}, map[string]box.Digest{}, map[box.Digest]box.Blob{}}
	job := Job{Spec: *f.withPlaceholders(), Inputs: map[int][]string{}}
	for i, source := range f.sources {
		block := &job.Spec.Blocks[i]
		err := b.addPrograms(ctx, block, source)
		if err == nil && source.data.line > 0 {
			block.Image.Data, err = b.packData(source.data)
		}
		if err != nil {
			return Job{}, err
		}
		for _, named := range source.inputs {
			job.Inputs[i] = append(job.Inputs[i], f.resolve(named))
		}
		if f.lacksInput(i) {
			block.Input.File = b.keep(box.NewBlob(nil))
		}
	}
	for key := range b.programs {
		job.Programs = append(job.Programs, key.path)
	}
	job.Data = slices.Collect(maps.Keys(b.data))
	job.Blobs = slices.SortedFunc(maps.Values(b.blobs), func(x, y box.Blob) int { return slices.Compare(x.Digest[:], y.Digest[:]) })
	return job, nil
}

// builder builds each path once, however many blocks name it.
type builder struct {
	*File
	native   bool
	programs map[programKey]program
	data     map[string]box.Digest
	blobs    map[box.Digest]box.Blob
}

type programKey struct {
	path   string
	native bool
}

type program = map[box.Platform]box.Digest

func (b builder) keep(blob box.Blob) box.Digest {
	b.blobs[blob.Digest] = blob
	return blob.Digest
}

func (b builder) addPrograms(ctx context.Context, block *backend.BlockSpec, source sources) (err error) {
	for _, named := range source.image {
		build, err := b.buildProgram(ctx, named, b.native)
		if err != nil {
			return err
		}
		if block.Image.Programs == nil {
			block.Image.Programs = program{}
		}
		before := len(block.Image.Programs)
		if maps.Copy(block.Image.Programs, build); len(block.Image.Programs) == before {
			return b.errorf(named.line, "%.200q is for the same platform as a program before it: give one for each platform", named.text)
		}
	}
	if block.Pre.Program, err = b.buildStep(ctx, source.pre); err == nil {
		block.Post.Program, err = b.buildStep(ctx, source.post)
	}
	return err
}

func (b builder) buildStep(ctx context.Context, named scalar) (box.Digest, error) {
	if named.line == 0 {
		return box.Digest{}, nil
	}
	build, err := b.buildProgram(ctx, named, false)
	if err == nil && build[box.WASI].IsZero() {
		err = b.errorf(named.line, "%.200q is native, and pre and post run in the station's WASI sandbox: name a .wasm file or a Go package", named.text)
	}
	return build[box.WASI], err
}

func (b builder) buildProgram(ctx context.Context, named scalar, native bool) (program, error) {
	key := programKey{b.resolve(named), native}
	if b.programs[key] == nil {
		bundle, err := images.Load(ctx, images.Source{Programs: []string{key.path}, Native: native})
		if err != nil {
			return nil, &Error{b.path, named.line, err}
		}
		b.keep(bundle.Blobs[0])
		b.programs[key] = bundle.Image.Programs
	}
	return b.programs[key], nil
}

func (b builder) packData(named scalar) (box.Digest, error) {
	path := b.resolve(named)
	if b.data[path].IsZero() {
		blob, err := images.LoadData(path)
		if err != nil {
			return box.Digest{}, &Error{b.path, named.line, err}
		}
		b.data[path] = b.keep(blob)
	}
	return b.data[path], nil
}
