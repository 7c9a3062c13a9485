package dve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
)

// codeName is the file of a program that came without a manifest, and its argv[0].
const codeName = "task"

// installed is a program on disk.
type installed struct {
	platform box.Platform
	code     *entry // a compiled module, or the files of a native program
	data     *entry // nil without common data
}

func (f installed) dataDir() string {
	if f.data == nil {
		return ""
	}
	return f.data.dir
}

func (p *Pool) install(ctx context.Context, program box.Program) (files installed, err error) {
	if err := p.checkPlatform(program); err != nil {
		return files, err
	}
	files.platform = program.Platform
	files.code, err = p.store.acquire(ctx, entryKey{entryKind(program.Platform), program.Code.Digest}, p.store.verifyIfDue, func(ctx context.Context, e *entry) error {
		if program.Platform == box.WASI {
			return p.installModule(ctx, e, program)
		}
		return p.installNative(ctx, e, program)
	})
	if err != nil || program.Data.Digest.IsZero() {
		return files, err
	}
	files.data, err = p.store.acquireFiles(ctx, program.Data, program.Pieces)
	if err != nil {
		p.store.release(files.code)
	}
	return files, err
}

// acquireFiles returns the files of a plain archive or of a manifest.
func (s *store) acquireFiles(ctx context.Context, blob box.Blob, load box.PieceLoader) (*entry, error) {
	return s.acquire(ctx, entryKey{filesKind, blob.Digest}, s.verifyIfDue, func(ctx context.Context, e *entry) error {
		if layered.IsManifest(blob.Bytes) {
			return s.mergeLayers(ctx, e, blob.Bytes, load)
		}
		return unpackArchive(blob.Bytes, e.dir)
	})
}

func (p *Pool) checkPlatform(program box.Program) error {
	switch {
	case program.Code.Digest.IsZero():
		return errors.New("the program has no digest")
	case program.Platform == box.WASI:
		return nil
	case !p.options.AllowNative:
		return fmt.Errorf("the program is for %q, and this sandbox is allowed to run only WASI", program.Platform)
	case program.Platform != box.Linux(runtime.GOARCH):
		return fmt.Errorf("the program is for %q, and this machine is %s-%s", program.Platform, runtime.GOOS, runtime.GOARCH)
	}
	_, err := p.options.confinement()
	return err
}

func (p *Pool) installModule(ctx context.Context, e *entry, program box.Program) error {
	if !layered.IsManifest(program.Code.Bytes) {
		return p.compile(ctx, e.dir, program.Code.Bytes)
	}
	files, err := p.store.acquireFiles(ctx, program.Code, program.Pieces)
	if err != nil {
		return err
	}
	defer p.store.release(files)
	e.manifest = files.manifest
	module, err := os.ReadFile(inImage(files.dir, e.manifest.Program))
	if err != nil {
		return unfitError(fmt.Sprintf("the image lacks its module, %.200s", e.manifest.Program))
	}
	return p.compile(ctx, e.dir, module)
}

// inImage returns where a path of the image is, on the box.
func inImage(image, name string) string { return filepath.Join(image, path.Clean("/"+name)) }

// compile leaves a module's machine code in dir. It takes a process of its own,
// because one that has run a guest is not trusted to write what others will run.
func (p *Pool) compile(ctx context.Context, dir string, module []byte) error {
	if err := os.WriteFile(filepath.Join(dir, codeName), module, 0o600); err != nil {
		return err
	}
	compiler, err := p.startEngine(setup{Role: compilerRole, Write: []string{dir}})
	if err != nil {
		return err
	}
	defer compiler.stop()
	return compiler.load(ctx, dir)
}
