package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/technical"
)

// maxChecking bounds the requests that hold an image in memory to check it.
const maxChecking = 2

// Submit implements [API]. It refuses programs and data that no box could use.
func (p *Provider) Submit(ctx context.Context, spec backend.JobSpec) (uuid.UUID, error) {
	return p.SubmitWithReceipt(ctx, spec, backend.Receipt{})
}

// FindReceipt returns the owner's job that was submitted with a key, or [uuid.Nil].
func (p *Provider) FindReceipt(owner, key string) (uuid.UUID, backend.Receipt, error) {
	return p.engine.FindReceipt(owner, key)
}

// SubmitWithReceipt is Submit, and stores the receipt with the job.
func (p *Provider) SubmitWithReceipt(ctx context.Context, spec backend.JobSpec, receipt backend.Receipt) (uuid.UUID, error) {
	if err := p.checkPrograms(ctx, &spec); err != nil {
		return uuid.Nil, err
	}
	return p.engine.SubmitWithReceipt(ctx, spec, receipt)
}

// Resume implements [API].
func (p *Provider) Resume(ctx context.Context, job uuid.UUID, options backend.ResumeOptions) error {
	if options.Spec != nil {
		if err := p.checkPrograms(ctx, options.Spec); err != nil {
			return err
		}
	}
	return p.jobs.Resume(ctx, job, options)
}

// use is a blob as a program for a platform or, without one, as common data.
type use struct {
	digest box.Digest
	as     box.Platform
}

// checkPrograms reads each blob once, however many blocks name it.
func (p *Provider) checkPrograms(ctx context.Context, spec *backend.JobSpec) error {
	if err := spec.Validate(); err != nil {
		return err
	}
	if err := p.checking.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.checking.Release(1)
	checked, manifests := map[use]bool{}, map[box.Digest][]byte{}
	for i := range spec.Blocks {
		err := p.checkBlock(ctx, &spec.Blocks[i], checked, manifests)
		if fault, ok := errors.AsType[*backend.SpecError](err); ok {
			fault.Block = spec.Blocks[i].Name
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Provider) checkBlock(ctx context.Context, block *backend.BlockSpec, checked map[use]bool, manifests map[box.Digest][]byte) error {
	uses := []use{{block.Image.Data, ""}, {block.Pre.Program, box.WASI}, {block.Post.Program, box.WASI}}
	for platform, digest := range block.Image.Programs {
		if platform == "" || digest.IsZero() {
			return &backend.SpecError{Problem: "each program of an image needs a platform and a digest"}
		}
		uses = append(uses, use{digest, platform})
	}
	for _, u := range uses {
		if u.digest.IsZero() || checked[u] {
			continue
		}
		checked[u] = true
		content, err := p.readBlob(ctx, u.digest)
		if err != nil {
			return err
		}
		if err := u.check(content); err != nil {
			return specError(err)
		}
		if layered.IsManifest(content) {
			manifests[u.digest] = content
		}
	}
	return p.checkPieces(ctx, block.Image, manifests)
}

// checkPieces holds an image to the manifests among its blobs. It reads no piece.
func (p *Provider) checkPieces(ctx context.Context, image box.Image, blobs map[box.Digest][]byte) error {
	err := images.CheckPieces(image, blobs, func(digest box.Digest) (int64, error) { return p.measureBlob(ctx, digest) })
	if errors.Is(err, images.ErrPieces) {
		return specError(err)
	}
	return err
}

func specError(cause error) error {
	return technical.Quoting(&backend.SpecError{Problem: cause.Error()}, cause)
}

// shortDigest names a blob in a message. A form shows the error beside the file instead.
func shortDigest(digest box.Digest) error { return technical.Only(fmt.Sprintf(" %.12s", digest)) }

func (u use) check(content []byte) error {
	if u.as == "" {
		return images.CheckData(content)
	}
	platform, err := images.CheckProgram(content)
	if err != nil {
		return fmt.Errorf("the program%w: %w", shortDigest(u.digest), err)
	} else if platform != u.as {
		return fmt.Errorf("the program%w is built for %s, and %.40q is needed here", shortDigest(u.digest), platform, u.as)
	}
	return nil
}

func (p *Provider) measureBlob(ctx context.Context, digest box.Digest) (int64, error) {
	size, err := p.Measure(ctx, digest)
	if errors.Is(err, backend.ErrNotFound) {
		return 0, backend.MissingBlob(digest)
	}
	return size, err
}

// readBlob reads a part of an image.
func (p *Provider) readBlob(ctx context.Context, digest box.Digest) ([]byte, error) {
	size, err := p.measureBlob(ctx, digest)
	if err != nil {
		return nil, err
	}
	if size > images.MaxBlob {
		return nil, specError(fmt.Errorf("the program or data%w has %s, and a carousel module holds at most %s; make it smaller",
			shortDigest(digest), humanize.IBytes(uint64(size)), humanize.IBytes(images.MaxBlob)))
	}
	blob, err := p.engine.Load(ctx, digest)
	if errors.Is(err, backend.ErrNotFound) {
		return nil, backend.MissingBlob(digest)
	}
	return blob.Bytes, err
}
