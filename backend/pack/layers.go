package pack

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
)

const (
	// maxPart is about the largest layer. More is split, so that cores can share the work.
	maxPart = 32 << 20
	// maxCompressors bounds memory, since each takes some 300 MB.
	maxCompressors = 8
)

// part is one layer in the making.
type part struct {
	entries []entry
	size    int64
	method  layered.Method
	sum     box.Digest // of its files, before anything is compiled
	layer   layered.Layer
	pieces  layered.Store // nil until it is compressed
}

// split cuts each group into even parts.
func split(groups [][]entry, method layered.Method) (parts []*part) {
	for _, group := range groups {
		var size int64
		for _, e := range group {
			size += e.cost()
		}
		share := size / (size/maxPart + 1)
		for i, e := range group {
			if i == 0 || parts[len(parts)-1].size >= share {
				parts = append(parts, &part{method: method})
			}
			last := parts[len(parts)-1]
			last.entries, last.size = append(last.entries, e), last.size+e.cost()
		}
	}
	return parts
}

// compress makes the layers that the cache lacks, and adds their pieces to the result.
func (l *Loader) compress(ctx context.Context, parts []*part) (layers []layered.Layer, err error) {
	l.cache.open()
	if err := inParallel(ctx, parts, l.findCached); err != nil {
		return nil, err
	}
	left := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.pieces != nil })
	slices.SortStableFunc(left, func(a, b *part) int { return cmp.Compare(b.size, a.size) })
	var size int64
	for _, p := range left {
		size += p.size
	}
	if size > 0 && l.Compressing != nil {
		l.Compressing(size)
	}
	if err := inParallel(ctx, left, l.cache.make); err != nil {
		return nil, err
	}
	for _, p := range parts {
		layers = append(layers, p.layer)
		maps.Copy(l.pieces, p.pieces)
	}
	return layers, nil
}

func inParallel(ctx context.Context, parts []*part, do func(context.Context, *part) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxCompressors))
	for _, p := range parts {
		group.Go(func() error { return do(ctx, p) })
	}
	return group.Wait()
}

func (l *Loader) findCached(ctx context.Context, p *part) (err error) {
	if p.sum, err = p.write(ctx, nil); err != nil {
		return err
	}
	l.cache.find(p)
	return nil
}

// write returns the sum of the part's files. With an archive, it also writes them and their bytecode there.
func (p *part) write(ctx context.Context, archive *tar.Writer) (box.Digest, error) {
	w := partWriter{archive: archive, sum: sha256.New(), compilers: map[*python]*compiler{}}
	defer func() {
		for _, c := range w.compilers {
			c.close()
		}
	}()
	for _, e := range p.entries {
		if err := w.add(ctx, e); err != nil {
			return box.Digest{}, err
		}
	}
	return box.Digest(w.sum.Sum(nil)), nil
}

type partWriter struct {
	archive   *tar.Writer
	sum       hash.Hash
	compilers map[*python]*compiler
}

func (w partWriter) add(ctx context.Context, e entry) error {
	fmt.Fprintf(w.sum, "%q %d %q %d\n", e.name, e.mode, e.link, e.size)
	if e.compiler != nil {
		fmt.Fprintln(w.sum, e.compiler.identity)
	}
	if w.archive == nil {
		return e.copyTo(ctx, w.sum)
	}
	if err := w.archive.WriteHeader(e.header()); err != nil {
		return err
	}
	if e.compiler == nil {
		return e.copyTo(ctx, io.MultiWriter(w.sum, w.archive))
	}
	var source bytes.Buffer
	if err := e.copyTo(ctx, io.MultiWriter(w.sum, w.archive, &source)); err != nil {
		return err
	}
	return w.addBytecode(ctx, e, source.Bytes())
}

func (w partWriter) addBytecode(ctx context.Context, e entry, source []byte) error {
	if w.compilers[e.compiler] == nil {
		started, err := e.compiler.startCompiler(ctx)
		if err != nil {
			return err
		}
		w.compilers[e.compiler] = started
	}
	bytecode, err := w.compilers[e.compiler].compile(e.name, source)
	if err != nil || len(bytecode) == 0 {
		return err
	}
	compiled := entry{name: e.compiler.bytecodePath(e.name), mode: 0o644, size: int64(len(bytecode))}
	if err := w.archive.WriteHeader(compiled.header()); err != nil {
		return err
	}
	_, err = w.archive.Write(bytecode)
	return err
}

// header has no owner and no time, so that equal files give equal layers.
func (e entry) header() *tar.Header {
	header := &tar.Header{Typeflag: tar.TypeReg, Name: strings.TrimPrefix(e.name, "/"), Mode: int64(e.mode.Perm()), Size: e.size, Linkname: e.link}
	if e.link != "" {
		header.Typeflag = tar.TypeSymlink
	} else if e.mode.IsDir() {
		header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	}
	return header
}

func (e entry) copyTo(ctx context.Context, out io.Writer) error {
	rest := e.size - int64(len(e.head))
	if _, err := io.Copy(out, bytes.NewReader(e.head)); err != nil || rest == 0 {
		return err
	}
	opened, err := e.from.sys.open(e.from.path)
	if err != nil {
		return err
	}
	defer opened.Close()
	n, err := io.Copy(out, cancellable{ctx, io.NewSectionReader(opened, e.skip, rest)})
	if err == nil && n != rest {
		err = fmt.Errorf("%q changed while it was read; try again", e.from)
	}
	return err
}
