package pack

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/tempdir"
)

const (
	rootPath    = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	whatIsARoot = "give an unpacked root, a tar archive of one, an OCI archive, or what docker save wrote"
)

// roots opens other systems, and keeps their temporary files until close.
type roots struct {
	host    *system
	scratch *tempdir.Dir
	opened  []*os.File
}

func (r *roots) close() {
	for _, file := range r.opened {
		file.Close()
	}
	if r.scratch != nil {
		_ = r.scratch.Remove() // or a later command does
	}
}

// open returns the systems in a root, which are several for an image with several architectures.
func (r *roots) open(ctx context.Context, name string) ([]*system, error) {
	dir := r.host.named(name).real()
	local := filepath.VolumeName(r.host.here) + filepath.FromSlash(dir.path)
	if dir.path == "/" {
		return []*system{r.host}, nil
	}
	var systems []*system
	var err error
	switch {
	case dir.join("oci-layout").exists():
		systems, err = r.openLayout(ctx, local)
	case dir.isDir():
		systems = []*system{{storage: directory(local)}}
	default:
		systems, err = r.openArchive(ctx, local)
	}
	if errors.Is(err, fs.ErrNotExist) && !dir.exists() {
		return nil, fmt.Errorf("the root %q does not exist; %s", name, whatIsARoot)
	} else if err != nil {
		return nil, fmt.Errorf("the root %q: %w; %s", name, err, whatIsARoot)
	}
	for _, s := range systems {
		s.root = name
		if s.getenv("PATH") == "" {
			s.env = append(s.env, rootPath)
		}
	}
	return systems, nil
}

func (r *roots) openArchive(ctx context.Context, name string) ([]*system, error) {
	archive, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	r.opened = append(r.opened, archive)
	buffered := bufio.NewReader(archive)
	if start, _ := buffered.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
		plain, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		if archive, err = r.save(ctx, plain); err != nil {
			return nil, err
		}
	}
	outer, err := tarSystem(archive)
	if err != nil {
		return nil, fmt.Errorf("it is not a whole tar archive, plain or gzipped (%w)", err)
	}
	switch {
	case outer.at("/oci-layout").exists():
		dir, err := r.extract(ctx, outer)
		if err != nil {
			return nil, err
		}
		return r.openLayout(ctx, dir)
	case outer.at("/manifest.json").exists():
		image, err := tarball.ImageFromPath(archive.Name(), nil)
		if err != nil {
			return nil, err
		}
		return r.flatten(ctx, image)
	}
	return []*system{outer}, nil
}

func tarSystem(archive *os.File) (*system, error) {
	info, err := archive.Stat()
	if err != nil {
		return nil, err
	}
	files, err := indexTar(archive, info.Size())
	return &system{storage: files}, err
}

func (r *roots) scratchDir() (dir string, err error) {
	if r.scratch == nil {
		if r.scratch, err = tempdir.Make("", "root"); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(r.scratch.Path, "")
}

func (r *roots) save(ctx context.Context, content io.Reader) (*os.File, error) {
	dir, err := r.scratchDir()
	if err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, "files.tar"))
	if err != nil {
		return nil, err
	}
	r.opened = append(r.opened, file)
	_, err = io.Copy(file, cancellable{ctx, content})
	return file, err
}

// extract writes an OCI archive's index and blobs to a directory, which is what the library reads.
func (r *roots) extract(ctx context.Context, archive *system) (string, error) {
	dir, err := r.scratchDir()
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll("blobs/sha256", 0o700); err != nil {
		return "", err
	}
	for _, f := range append(archive.at("/blobs/sha256").glob("*"), archive.at("/index.json")) {
		in, size, err := f.open()
		if err != nil {
			return "", err
		}
		out, err := root.Create(f.path[1:])
		if err != nil {
			return "", err
		}
		_, err = io.Copy(out, cancellable{ctx, io.NewSectionReader(in, 0, size)})
		if err := errors.Join(err, out.Close()); err != nil {
			return "", err
		}
	}
	return dir, nil
}

func (r *roots) openLayout(ctx context.Context, dir string) ([]*system, error) {
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, err
	}
	systems, err := r.openIndex(ctx, index, 0)
	if err == nil && len(systems) == 0 {
		err = errors.New("it holds no Linux image for a processor that boxes have")
	}
	return systems, err
}

func (r *roots) openIndex(ctx context.Context, index v1.ImageIndex, depth int) (systems []*system, err error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	for _, listed := range manifest.Manifests {
		more, err := r.openListed(ctx, index, listed, depth)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // docker save lists architectures that it leaves out
			return nil, err
		}
		systems = append(systems, more...)
	}
	return systems, nil
}

func (r *roots) openListed(ctx context.Context, index v1.ImageIndex, listed v1.Descriptor, depth int) ([]*system, error) {
	const maxDepth = 4
	switch {
	case listed.MediaType.IsIndex() && depth < maxDepth:
		inner, err := index.ImageIndex(listed.Digest)
		if err != nil {
			return nil, err
		}
		return r.openIndex(ctx, inner, depth+1)
	case listed.MediaType.IsImage() && (listed.Platform == nil || suitsBoxes(listed.Platform)):
		image, err := index.Image(listed.Digest)
		if err != nil {
			return nil, err
		}
		return r.flatten(ctx, image)
	}
	return nil, nil
}

func suitsBoxes(p *v1.Platform) bool {
	return p.OS == "linux" && slices.Contains(images.Architectures(), p.Architecture) && p.Variant != "v5" && p.Variant != "v6"
}

func (r *roots) flatten(ctx context.Context, image v1.Image) ([]*system, error) {
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	files := mutate.Extract(image)
	defer files.Close()
	archive, err := r.save(ctx, files)
	if err != nil {
		return nil, err
	}
	flat, err := tarSystem(archive)
	if err != nil {
		return nil, err
	}
	flat.env = config.Config.Env
	return []*system{flat}, nil
}

// cancellable is a reader that fails once its context has ended.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
