package browsertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/testenv"
)

// BuildGo builds a package of this module for WASI.
func BuildGo(t testing.TB, dir string) box.Blob {
	bundle, err := images.Load(t.Context(), images.Source{Programs: []string{filepath.Join(testenv.Root(), dir)}})
	testenv.Check(t, err)
	return bundle.Blobs[0]
}

// BuildC builds a file of this module for WASI.
func BuildC(t testing.TB, source string) box.Blob {
	testenv.Program(t, "wasm-ld")
	module := filepath.Join(t.TempDir(), "guest.wasm")
	compiler := exec.Command(testenv.Program(t, "clang"), "--target=wasm32-wasi", "-O2", "-o", module, filepath.Join(testenv.Root(), source))
	if messages, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, messages)
	}
	code, err := os.ReadFile(module)
	testenv.Check(t, err)
	return box.NewBlob(code)
}

// Pack returns common data with these files.
func Pack(t testing.TB, files map[string]string) []byte {
	dir := t.TempDir()
	for name, content := range files {
		testenv.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	data, err := images.LoadData(dir)
	testenv.Check(t, err)
	return data.Bytes
}
