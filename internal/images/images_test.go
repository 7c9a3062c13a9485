package images_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func writeTree(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		testenv.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func file(t *testing.T, content string) string {
	return filepath.Join(writeTree(t, map[string]string{"program": content}), "program")
}

func goPackage(t *testing.T, source string) string {
	return writeTree(t, map[string]string{"go.mod": "module task\ngo 1.22\n", "main.go": source})
}

const emptyMain = "package main\nfunc main() {}\n"

func load(t *testing.T, source images.Source) images.Bundle {
	t.Helper()
	bundle, err := images.Load(t.Context(), source)
	testenv.Check(t, err)
	return bundle
}

func TestTheDefaultIsTheBuiltIn(t *testing.T) {
	bundle := load(t, images.Source{Data: t.TempDir()})
	program, ok := bundle.Program(box.WASI)
	if !ok || program.Code.Digest != builtin.Blob().Digest || program.Data.Digest != bundle.Image.Data || len(bundle.Blobs) != 2 {
		t.Errorf("got %+v", bundle.Image)
	}
	if _, ok := bundle.Program(box.Linux("arm")); ok {
		t.Error("it has a build for arm")
	}
}

func TestBuildsAreReproducible(t *testing.T) {
	here, there := goPackage(t, emptyMain), goPackage(t, emptyMain)
	both := load(t, images.Source{Programs: []string{here, here + "@wasi"}, Native: true})
	if load(t, images.Source{Programs: []string{there}}).Image.Programs[box.WASI] != both.Image.Programs[box.WASI] {
		t.Error("the same source in another directory gives another module")
	}
	native := box.Linux(runtime.GOARCH)
	built := load(t, images.Source{Programs: []string{there}, Native: true}).Blobs[0].Bytes
	// As in a release, where a directory holds the agents.
	agents, err := images.LoadAgents(t.Context(), []string{writeTree(t, map[string]string{images.AgentFile(native): string(built), "notes.txt": ""})})
	testenv.Check(t, err)
	if agents[native].Digest != both.Image.Programs[native] || len(both.Blobs) != 2 {
		t.Error("the same source in another directory gives another executable")
	}

	find := func(digest box.Digest) ([]byte, error) {
		if digest == agents[native].Digest {
			return agents[native].Bytes, nil
		}
		program, _ := both.Program(box.WASI)
		return program.Code.Bytes, nil
	}
	testenv.Check(t, images.Check(both.Image, find))
	wantError(t, images.Check(box.Image{}, find), "no program")
	wantError(t, images.Check(box.Image{Programs: map[box.Platform]box.Digest{box.WASI: agents[native].Digest}}, find), "is built for linux-")
	_, err = images.CheckProgram(agents[native].Bytes[:5000])
	wantError(t, err, "cut short")
}

func TestUnusablePrograms(t *testing.T) {
	module := string(builtin.Blob().Bytes)
	huge := file(t, module)
	testenv.Check(t, os.Truncate(huge, images.MaxBlob+1))
	for want, programs := range map[string][]string{
		"does not exist":        {"missing.wasm"},
		"not a WASI module or":  {file(t, "")},
		"a script":              {file(t, "#!/bin/sh\n")},
		"Windows or macOS":      {file(t, "MZ")},
		"exports no _start":     {file(t, strings.Replace(module, "_start", "_stork", 1))},
		`from "wasi_snapshot_p`: {file(t, strings.Replace(module, "preview1", "preview9", 1))},
		"component":             {file(t, "\x00asm\x0d\x00\x01\x00")},
		"cut short":             {file(t, module[:len(module)-1])},
		"both for wasi":         {file(t, module), file(t, module)},
		"at most 250 MiB":       {huge},
		"no .go files":          {t.TempDir()},
		"undefined: oops":       {goPackage(t, "package main\nfunc main() { oops() }\n")},
		"a library":             {goPackage(t, "package task\n")},
		"after the @":           {t.TempDir() + "@vax"},
	} {
		_, err := images.Load(t.Context(), images.Source{Programs: programs})
		wantError(t, err, want)
	}
	_, err := images.LoadAgents(t.Context(), []string{file(t, module)})
	wantError(t, err, "cannot be a WASI module")

	t.Setenv("PATH", "")
	_, err = images.Load(t.Context(), images.Source{Programs: []string{goPackage(t, emptyMain)}})
	wantError(t, err, "needs Go")
}

func TestCPrograms(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a compiler that makes Linux executables")
	}
	dir := writeTree(t, map[string]string{"main.c": "int main(void) { return 0; }\n"})
	for flag, want := range map[string]string{"-static": "", "-static-pie": "", "-pie": "link it statically", "-shared": "library", "-c": "object file"} {
		output := filepath.Join(dir, flag)
		testenv.Check(t, exec.Command(testenv.Program(t, "cc"), flag, "-fPIC", "-o", output, filepath.Join(dir, "main.c")).Run())
		if _, err := images.Load(t.Context(), images.Source{Programs: []string{output}}); want == "" {
			testenv.Check(t, err)
		} else {
			wantError(t, err, want)
		}
	}
}

func TestDataDependsOnlyOnNamesAndContents(t *testing.T) {
	files := map[string]string{"b": "2", "a/é": "1", strings.Repeat("long", 50): ""}
	first, err := images.LoadData(writeTree(t, files))
	testenv.Check(t, err)
	testenv.Check(t, images.CheckData(first.Bytes))

	dir := writeTree(t, files)
	testenv.Check(t, os.Chmod(filepath.Join(dir, "a", "é"), 0o755))
	testenv.Check(t, os.Chtimes(filepath.Join(dir, "a"), time.Time{}, time.Unix(1e9, 0)))
	testenv.Check(t, os.Remove(filepath.Join(dir, "b")))
	testenv.Check(t, os.Symlink(file(t, "2"), filepath.Join(dir, "b")))
	second, err := images.LoadData(dir)
	testenv.Check(t, err)
	if !bytes.Equal(first.Bytes, second.Bytes) {
		t.Error("the archives differ")
	}
}

func TestUnusableData(t *testing.T) {
	huge, loop := file(t, ""), t.TempDir()
	testenv.Check(t, os.Truncate(huge, 1<<40))
	testenv.Check(t, os.Symlink(".", filepath.Join(loop, "again")))
	for want, dir := range map[string]string{
		"does not exist": "missing", "is a file": huge, "over 250 MiB": filepath.Dir(huge), "remove the link": loop,
	} {
		_, err := images.LoadData(dir)
		wantError(t, err, want)
	}
}

func FuzzCheckProgram(f *testing.F) {
	f.Add(builtin.Blob().Bytes)
	f.Add([]byte("\x7fELF\x02\x01\x01" + strings.Repeat("\x00", 9) + "\x02\x00\x3e\x00\x01\x00\x00\x00\x01" + strings.Repeat("\x00", 100)))
	f.Fuzz(func(t *testing.T, code []byte) {
		if platform, err := images.CheckProgram(code); err == nil && platform != box.WASI && !strings.HasPrefix(string(platform), "linux-") {
			t.Errorf("accepted for %q", platform)
		}
	})
}
