package jobfile

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/pack"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
)

// Job is a job file with its programs built.
type Job struct {
	// Spec is complete but for the digests of Inputs, which are placeholders.
	Spec   backend.JobSpec
	Blobs  []box.Blob    // programs and common data, each once
	Pieces layered.Store // of those that are packed
	Report pack.Report
	// Inputs are the paths of the blocks' files and directories, by the block's
	// index. They may be large, so the caller streams them to its station.
	Inputs map[int][]string
	// Programs and Data are the paths that Blobs were made from.
	Programs, Data []string
}

// Build reads, compiles or packs the job's programs and its common data. Its errors are [*Error].
func (f *File) Build(ctx context.Context, options pack.Options) (Job, error) {
	if err := f.Check(); err != nil {
		return Job{}, err
	}
	options.Dir = filepath.Dir(f.path)
	b := builder{f, options, pack.NewLoader(options)}
	defer b.loader.Close()
	job := Job{Spec: *f.withPlaceholders(), Inputs: map[int][]string{}}
	for i, source := range f.sources {
		block := &job.Spec.Blocks[i]
		if err := b.buildBlock(ctx, block, source); err != nil {
			return Job{}, err
		}
		if len(source.inputs) > 0 {
			job.Inputs[i] = mapGiven(f.resolve, source.inputs...)
		}
		if f.lacksInput(i) {
			block.Input.File = b.loader.Keep(box.NewBlob(nil))
		}
		job.Programs = append(job.Programs, mapGiven(f.resolve, slices.Concat(source.image, source.with, source.roots, []scalar{source.pre, source.post})...)...)
		job.Data = append(job.Data, mapGiven(f.resolve, source.data)...)
	}
	job.Blobs, job.Pieces, job.Report = b.loader.Blobs(), b.loader.Pieces(), b.loader.Report
	return job, nil
}

// mapGiven converts those of the values that the file gives.
func mapGiven(convert func(scalar) string, values ...scalar) (converted []string) {
	for _, value := range values {
		if value.line > 0 {
			converted = append(converted, convert(value))
		}
	}
	return converted
}

type builder struct {
	*File
	options pack.Options
	loader  *pack.Loader
}

func (b builder) buildBlock(ctx context.Context, block *backend.BlockSpec, source sources) (err error) {
	b.loader.Hidden = b.options.Hidden || source.hidden
	if block.Image, err = b.buildImage(ctx, source); err != nil {
		return err
	}
	if block.Pre.Program, err = b.buildStep(ctx, source.pre); err == nil {
		block.Post.Program, err = b.buildStep(ctx, source.post)
	}
	return err
}

func (b builder) buildImage(ctx context.Context, source sources) (image box.Image, err error) {
	programs, err := b.loader.Programs(ctx, pack.Source{
		Programs: mapGiven(b.spell, source.image...), With: mapGiven(b.spell, source.with...), Roots: mapGiven(b.spell, source.roots...),
	})
	if failed, ok := errors.AsType[*pack.ProgramError](err); ok {
		return image, &Error{b.path, source.image[failed.Index].line, err}
	} else if err != nil {
		return image, &Error{b.path, source.line, err}
	}
	if len(programs) > 0 {
		image.Programs = programs
	}
	if source.data.line > 0 {
		if image.Data, err = b.loader.Data(ctx, b.spell(source.data), image); err != nil {
			return image, &Error{b.path, source.data.line, err}
		}
	}
	return b.loader.Bundle(image).Image, nil
}

func (b builder) buildStep(ctx context.Context, named scalar) (box.Digest, error) {
	if named.line == 0 {
		return box.Digest{}, nil
	}
	digest, err := b.loader.Module(ctx, b.spell(named))
	if errors.Is(err, pack.ErrNative) {
		return digest, b.errorf(named.line, "%.200q is native, and pre and post run in the station's WASI sandbox: name a .wasm file or a Go package", named.text)
	} else if err != nil {
		return digest, &Error{b.path, named.line, err}
	}
	return digest, nil
}
