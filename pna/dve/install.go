package dve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/archive"
)

// codeName is the program's file in its directory, and its own name for itself.
const codeName = "task"

// installed is a program on disk.
type installed struct {
	code *entry
	data *entry // nil without common data
}

func (f installed) dataDir() string {
	if f.data == nil {
		return ""
	}
	return f.data.dir
}

func (p *Pool) install(ctx context.Context, program box.Program) (files installed, err error) {
	if err := p.admit(program); err != nil {
		return files, err
	}
	files.code, err = p.store.acquire(ctx, entryKey{program.Platform, program.Code.Digest}, func(ctx context.Context, dir string) error {
		if program.Platform != box.WASI {
			return writeExecutable(filepath.Join(dir, codeName), program.Code.Bytes)
		}
		return p.compile(ctx, dir, program.Code.Bytes)
	})
	if err != nil || program.Data.Digest.IsZero() {
		return files, err
	}
	files.data, err = p.store.acquire(ctx, entryKey{digest: program.Data.Digest}, func(_ context.Context, dir string) error {
		if err := archive.Check(program.Data.Bytes); err != nil {
			return unfitError(err.Error())
		}
		return archive.Unpack(program.Data.Bytes, dir)
	})
	if err != nil {
		p.store.release(files.code)
	}
	return files, err
}

func (p *Pool) admit(program box.Program) error {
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
	return NativeSupport()
}

// compile leaves a module's machine code in dir. It takes a process of its own,
// because one that has run a guest is not trusted to write what others will run.
func (p *Pool) compile(ctx context.Context, dir string, module []byte) error {
	if err := os.WriteFile(filepath.Join(dir, codeName), module, 0o600); err != nil {
		return err
	}
	compiler, err := p.startSandbox(setup{Role: compilerRole, Write: []string{dir}})
	if err != nil {
		return err
	}
	defer compiler.stop()
	return compiler.load(ctx, dir)
}
