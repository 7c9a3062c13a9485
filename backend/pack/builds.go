package pack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/layered"
)

// loadProgram returns the builds that one name gives: one for each root that suits it, or all in an image file.
func (l *Loader) loadProgram(ctx context.Context, name string, with, roots []string) (map[box.Platform]box.Digest, error) {
	added := len(with)+len(roots) > 0
	start, _ := l.roots.host.named(name).read(maxFirstLine) // what cannot be read gets its error below
	switch {
	case layered.IsFile(start) && added:
		return nil, fmt.Errorf("%q is packed already; give --with and --root to oddci pack", name)
	case layered.IsFile(start):
		return l.readImageFile(name)
	case l.needsPacking(name, start, added, len(roots) > 0):
		return l.packForRoots(ctx, name, with, roots)
	}
	bundle, err := images.Load(ctx, images.Source{Programs: []string{l.local(name)}, Native: l.Native || l.Always})
	if err != nil {
		return nil, err
	}
	_, isWASI := bundle.Image.Programs[box.WASI]
	if isWASI && l.Always {
		return nil, fmt.Errorf("%q is for WASI, and needs no packing; give it to --image as it is", name)
	}
	if isWASI || !added && !l.Always {
		l.Keep(bundle.Blobs[0])
		return bundle.Image.Programs, nil
	}
	return l.packBuilt(ctx, name, bundle.Blobs[0].Bytes, with, roots)
}

// needsPacking is false for what boxes run as it is, and for what is no program at all.
func (l *Loader) needsPacking(name string, start []byte, added, otherRoots bool) bool {
	f := l.roots.host.named(name)
	info := f.stat()
	switch {
	case info == nil:
		_, onPath := l.roots.host.lookPath(name)
		built := l.roots.host.named(name[:max(strings.LastIndexByte(name, '@'), 0)])
		return (otherRoots || onPath && filepath.Base(name) == name) && (!strings.Contains(name, "@") || !built.isDir())
	case bytes.HasPrefix(start, []byte(elfMagic)):
		o, err := f.readObject()
		needsItsName := slices.Contains([]string{"busybox", "toybox"}, f.real().base())
		return err == nil && o.runnable && (o.loader != "" || added || l.Always || needsItsName || info.Size() > images.MaxBlob)
	}
	return info.Mode().IsRegular() && (isScript(name, start) || bytes.HasPrefix(start, []byte("#!")))
}

func (l *Loader) readImageFile(name string) (map[box.Platform]box.Digest, error) {
	file, err := os.Open(l.local(name))
	if err != nil {
		return nil, err
	}
	manifests, err := addImageFile(l.pieces, file)
	var image box.Image
	if err == nil {
		image, err = images.OfManifests(manifests)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%q: %w", name, err)
	}
	for _, manifest := range manifests {
		l.Keep(manifest)
	}
	return image.Programs, nil
}

// addImageFile leaves the file to the store, and it is closed when that is collected.
func addImageFile(pieces layered.Store, file *os.File) ([]box.Blob, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return pieces.AddFile(file, info.Size())
}

// packBuilt packs what a Go package was compiled to, under the package's name.
func (l *Loader) packBuilt(ctx context.Context, name string, code []byte, with, roots []string) (map[box.Platform]box.Digest, error) {
	dir := l.roots.host.named(name)
	base, _, _ := strings.Cut(dir.base(), "@")
	built := (&system{storage: oneFile(programDir+"/"+base, code), root: name}).at(programDir + "/" + base)
	return l.packEach(ctx, name, with, roots, func(*packer) (file, error) { return built, nil })
}

func (l *Loader) packForRoots(ctx context.Context, name string, with, roots []string) (map[box.Platform]box.Digest, error) {
	return l.packEach(ctx, name, with, roots, func(p *packer) (file, error) {
		f, found := p.locate(name)
		if !found && !strings.Contains(name, "/") {
			f, found = p.sys.lookPath(name)
		}
		if !found {
			return f, fmt.Errorf("%s has no program %q; check its name, or install it there", p.sys, name)
		}
		return f, nil
	})
}

// packEach packs a program with each system that is for its processor.
func (l *Loader) packEach(ctx context.Context, name string, with, roots []string, locate func(*packer) (file, error)) (map[box.Platform]box.Digest, error) {
	systems, err := l.openSystems(ctx, roots)
	if err != nil {
		return nil, err
	}
	var packers []*packer
	var mismatch error
	for _, sys := range systems {
		p := &packer{tree: newTree(), ctx: ctx, host: l.roots.host, sys: sys, hiddenToo: l.Hidden, objects: map[file]*object{}}
		program, err := locate(p)
		if err == nil {
			err = p.pack(program, with)
		}
		if errors.Is(err, errOtherProcessor) && program.sys != sys && program.isExecutable() {
			mismatch = cmp.Or(mismatch, err)
			continue
		} else if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(packers, func(other *packer) bool { return other.platform == p.platform }); i >= 0 {
			return nil, fmt.Errorf("%s and %s both give %q for %s; give one root for each architecture", packers[i].sys, sys, name, p.platform)
		}
		packers = append(packers, p)
	}
	if len(packers) == 0 {
		return nil, mismatch
	}
	builds := map[box.Platform]box.Digest{}
	for _, p := range packers {
		if builds[p.platform], err = l.finish(ctx, p.manifest, split(p.groups(), layered.ForProgram(p.platform))); err != nil {
			return nil, err
		}
		l.Report.addProgram(name, p)
	}
	return builds, nil
}

func (l *Loader) openSystems(ctx context.Context, roots []string) (all []*system, err error) {
	if len(roots) == 0 {
		return []*system{l.roots.host}, nil
	}
	for _, name := range roots {
		if l.systems[name] == nil {
			if l.systems[name], err = l.roots.open(ctx, name); err != nil {
				return nil, err
			}
		}
		all = append(all, l.systems[name]...)
	}
	return all, nil
}

// finish compresses the parts, and keeps their manifest.
func (l *Loader) finish(ctx context.Context, manifest layered.Manifest, parts []*part) (digest box.Digest, err error) {
	if manifest.Layers, err = l.compress(ctx, parts); err != nil {
		return digest, err
	}
	blob := manifest.Blob()
	if _, err := layered.Parse(blob.Bytes); err != nil { // bytecode and long names have added to the size
		return digest, err
	}
	return l.Keep(blob), nil
}
