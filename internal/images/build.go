package images

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
)

// buildNamed builds for a platform as users name it: wasi, arm64 or linux-arm64.
func buildNamed(ctx context.Context, dir, name string) ([]byte, error) {
	name = strings.TrimPrefix(strings.ToLower(name), "linux-")
	if name == string(box.WASI) {
		return build(ctx, dir, box.WASI)
	}
	if !slices.Contains(archNames(), name) {
		return nil, fmt.Errorf("cannot build %q for %q; after the @ put wasi or one of %s", dir, name, strings.Join(archNames(), ", "))
	}
	return build(ctx, dir, box.Linux(name))
}

// build compiles a Go package. The same source and Go release give the same bytes
// anywhere, so a resumed job finds its results and boxes keep what they hold.
func build(ctx context.Context, dir string, target box.Platform) ([]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" }) {
		return nil, fmt.Errorf("the directory %q has no .go files; %s", dir, whatToGive)
	}
	goTool, err := exec.LookPath("go")
	if err != nil {
		return nil, fmt.Errorf("building %q needs Go, which is not on the PATH; install it, or give a program that is already built", dir)
	}
	scratch, err := os.MkdirTemp("", "oddci-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	output := filepath.Join(scratch, "program")
	cmd := exec.CommandContext(ctx, goTool, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-o", output, ".")
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), buildSettings(target)...)
	if messages, err := cmd.CombinedOutput(); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, fmt.Errorf("%q does not build for %s (%w):\n%s", dir, target, err, bytes.TrimSpace(messages))
	}
	code, err := os.ReadFile(output)
	if bytes.HasPrefix(code, []byte("!<arch>")) {
		return nil, fmt.Errorf("%q is a library; name a directory with package main", dir)
	}
	return code, err
}

// buildSettings suit the oldest processors, whatever this machine's own settings are.
func buildSettings(target box.Platform) []string {
	settings := []string{"CGO_ENABLED=0", "GOAMD64=v1", "GOARM=7", "GOARM64=v8.0", "GOMIPS=softfloat"}
	if arch, native := strings.CutPrefix(string(target), "linux-"); native {
		return append(settings, "GOOS=linux", "GOARCH="+arch)
	}
	return append(settings, "GOOS=wasip1", "GOARCH=wasm")
}
