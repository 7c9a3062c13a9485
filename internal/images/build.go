package images

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/tempdir"
)

// Recipe is how a Go package is compiled. The same source, recipe and Go release give
// the same bytes anywhere, so a resumed job finds its results and boxes keep what they hold.
type Recipe struct {
	GOOS, GOARCH string
	Flags        []string // of go build
	LinkFlags    []string
}

func programRecipe(platform box.Platform) Recipe {
	if arch, native := strings.CutPrefix(string(platform), "linux-"); native {
		return Recipe{GOOS: "linux", GOARCH: arch}
	}
	return Recipe{GOOS: "wasip1", GOARCH: "wasm"}
}

// namedPlatform reads a platform as users name it: wasi, arm64 or linux-arm64.
func namedPlatform(name string) (box.Platform, error) {
	name = strings.TrimPrefix(strings.ToLower(name), "linux-")
	if name == string(box.WASI) {
		return box.WASI, nil
	}
	if !slices.Contains(Architectures(), name) {
		return "", fmt.Errorf("for %q; after the @ put wasi or one of %s", name, strings.Join(Architectures(), ", "))
	}
	return box.Linux(name), nil
}

func isGoPackage(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" })
}

// Build compiles the package in dir, static and stripped.
func (r Recipe) Build(ctx context.Context, dir string) ([]byte, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, err
	}
	if !isGoPackage(dir) {
		return nil, fmt.Errorf("the directory %q has no .go files; %w", dir, errWhatToGive)
	}
	goTool, err := exec.LookPath("go")
	if err != nil {
		return nil, fmt.Errorf("building %q needs Go, which is not on the PATH; install it, or give a program that is already built", dir)
	}
	scratch, err := tempdir.Make("", "build")
	if err != nil {
		return nil, err
	}
	defer func() { _ = scratch.Remove() }() // or a later command does

	output := filepath.Join(scratch.Path, "program")
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid= " + strings.Join(r.LinkFlags, " "), "-o", output}
	cmd := exec.CommandContext(ctx, goTool, slices.Concat(args, r.Flags, []string{"."})...)
	cmd.Dir = dir
	// These suit the oldest processors, whatever this machine's own settings are.
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOAMD64=v1", "GOARM=7", "GOARM64=v8.0", "GOMIPS=softfloat", "GOOS="+r.GOOS, "GOARCH="+r.GOARCH)
	// The go command leaves its own files behind when it is killed.
	cmd.Env = append(cmd.Env, "GOTMPDIR="+cmp.Or(os.Getenv("GOTMPDIR"), scratch.Path))
	if messages, err := cmd.CombinedOutput(); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, fmt.Errorf("%q does not build for %s (%w):\n%s", dir, r.target(), err, bytes.TrimSpace(messages))
	}
	code, err := os.ReadFile(output)
	if bytes.HasPrefix(code, []byte("!<arch>")) {
		return nil, fmt.Errorf("%q is a library; name a directory with package main", dir)
	}
	return code, err
}

func (r Recipe) target() string {
	if r.GOOS == "wasip1" {
		return string(box.WASI)
	}
	return r.GOOS + "-" + r.GOARCH
}
