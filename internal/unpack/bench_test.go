package unpack_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/unpack"
)

func BenchmarkExtract(b *testing.B) {
	files, random, data := tree{}, rand.NewChaCha8([32]byte{}), make([]byte, 1<<20)
	for i := range 64 {
		files[fmt.Sprint(i)] = string(data[:testenv.Must(random.Read(data))])
	}
	source := unpack.Source{Address: filepath.Join(b.TempDir(), "stream.ts")}
	if err := os.WriteFile(source.Address, record(files)[0], 0o666); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(64 << 20)
	dir := b.TempDir()
	for b.Loop() {
		if result := testenv.Must(unpack.Extract(b.Context(), unpack.Options{Source: source, Dir: dir})); len(result.Files) != len(files) {
			b.Fatal("incomplete")
		}
	}
}
