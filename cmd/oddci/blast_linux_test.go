package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
)

// BenchmarkBLAST searches 630 globins against themselves on two cores, on emulated boxes and
// with GNU parallel. OddCI's time runs from the first lease to the last durable result.
func BenchmarkBLAST(b *testing.B) {
	dir, globins := b.TempDir(), testenv.Data(b, "proteins/globins630.fa")
	b.Setenv("XDG_CACHE_HOME", b.TempDir())
	here := func(program string, args ...string) []byte {
		cmd := exec.CommandContext(b.Context(), testenv.Program(b, program), args...)
		cmd.Dir, cmd.Stdin = dir, bytes.NewReader(read(b, globins))
		return testenv.Must(cmd.Output())
	}
	here("makeblastdb", "-dbtype", "prot", "-title", "globins", "-out", "db/globins")
	var ours, theirs float64
	for b.Loop() {
		start := time.Now()
		hits := here("parallel", "-j2", "--pipe", "--keep-order", "--recstart", ">", "-N10", "blastp", "-db", "db/globins", "-outfmt", "6")
		theirs += time.Since(start).Seconds()
		r := succeed(b, dir, "run", "--image", "blastp", "--data", "db", "--input", globins, "--chunk", "10", "-o", "hits.tsv",
			"--workers", "2", "--bitrate", "max", "--", "-db", "globins", "-outfmt", "6")
		ours += float64(r.Tasks) / r.Rate
		if !bytes.Equal(read(b, dir, "hits.tsv"), hits) {
			b.Fatal("the hits differ")
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours/float64(b.N), "s")
	b.ReportMetric(theirs/ours, "×parallel")
}

// BenchmarkPackBLAST packs blastp with an empty cache. The file is what goes on air, and a few headers.
func BenchmarkPackBLAST(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		b.Setenv("XDG_CACHE_HOME", b.TempDir())
		succeed(b, dir, "pack", testenv.Program(b, "blastp"), "-o", "image").print(b)
		b.ReportMetric(float64(testenv.Must(os.Stat(filepath.Join(dir, "image"))).Size())/1e6, "MB-on-air")
	}
}
