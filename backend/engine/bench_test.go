package engine_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/engine"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/testenv"
)

// BenchmarkTasks runs jobs of one-line tasks, each result durable. The "copier"
// cases leave out the sandbox, and so show what the task path itself costs.
func BenchmarkTasks(b *testing.B) {
	for _, runner := range []string{"sandbox", "copier"} {
		for _, c := range []struct{ tasks, boxes int }{{20_000, 2}, {20_000, 1000}, {1e6, 1e5}} {
			b.Run(fmt.Sprintf("%s/tasks=%d/boxes=%d", runner, c.tasks, c.boxes), func(b *testing.B) {
				var run box.Runner = copier
				if runner == "sandbox" {
					run = sandbox(b)
				}
				r := newRig(b, c.boxes, run)
				input, want := numbers(int64(c.tasks))
				var rates float64
				for b.Loop() {
					id := r.submit(r.job(backend.BlockSpec{Input: input}))
					status, output := r.wait(id)
					if output != want || status.Resumed != 0 {
						b.Fatalf("wrong output, or reused results: %+v", status)
					}
					rates += status.TasksPerSecond
					testenv.Check(b, r.Delete(b.Context(), id))
				}
				b.ReportMetric(rates/float64(b.N), "tasks/s")
			})
		}
	}
}

// BenchmarkFanIn runs many blocks, or many tasks, into one last task.
func BenchmarkFanIn(b *testing.B) {
	for _, c := range []struct{ blocks, tasks int }{{1000, 1}, {1, 100_000}} {
		b.Run(fmt.Sprintf("blocks=%d/tasks=%d", c.blocks, c.tasks), func(b *testing.B) {
			r := newRig(b, 1000, copier)
			for b.Loop() {
				spec, want := r.fanIn(c.blocks, int64(c.tasks))
				id := r.submit(spec)
				if status, output := r.wait(id); output != want {
					b.Fatalf("wrong output: %s", status.Error)
				}
				testenv.Check(b, r.Delete(b.Context(), id))
			}
		})
	}
}

// BenchmarkPost times a post program over 100,000 results, beside what the file system
// alone takes to make, read and delete as many files.
func BenchmarkPost(b *testing.B) {
	const results = 100_000
	station := sandbox(b)
	r := newRig(b, 1000, copier, func(c *engine.Config) { c.Runner = station })
	join := testenv.Must(images.Load(b.Context(), images.Source{Programs: []string{"./testdata/join"}})).Blobs[0]
	input, want := numbers(results)
	spec := r.job(backend.BlockSpec{Input: input})
	id := r.submit(spec)
	before, _ := r.wait(id)
	spec.Blocks[0].Post.Program = r.put(string(join.Bytes))
	for b.Loop() {
		spec.Blocks[0].Post.Args = append(spec.Blocks[0].Post.Args, "again")
		testenv.Check(b, r.Resume(b.Context(), id, backend.ResumeOptions{Spec: &spec}))
		status, output := r.wait(id)
		if output != want || status.Resumed != results {
			b.Fatalf("wrong output, or tasks ran again: %+v", status)
		}
		b.ReportMetric(0, "ns/op")
		seconds := status.MakespanSeconds - before.MakespanSeconds
		before = status
		b.ReportMetric(seconds, "s")
		b.ReportMetric(seconds/timeFiles(b, results).Seconds(), "×files-alone")
	}
}

func timeFiles(b *testing.B, count int) time.Duration {
	dir, start := b.TempDir(), time.Now()
	for i := range count {
		testenv.Check(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), fmt.Appendln(nil, i), 0o600))
	}
	for _, entry := range testenv.Must(os.ReadDir(dir)) {
		testenv.Must(os.ReadFile(filepath.Join(dir, entry.Name())))
	}
	testenv.Check(b, os.RemoveAll(dir))
	return time.Since(start)
}

// BenchmarkLargeInput stores a file, copies it through the boxes and reads it back.
// Run it alone, and watch the process's peak memory.
func BenchmarkLargeInput(b *testing.B) {
	for _, size := range []int64{250e6, 1e9} {
		b.Run(fmt.Sprintf("MB=%d", size/1e6), func(b *testing.B) {
			r := newRig(b, 1000, copier)
			b.SetBytes(size)
			for b.Loop() {
				// Random bytes make lines of 256 on average.
				file, _, err := r.Put(b.Context(), io.LimitReader(rand.NewChaCha8([32]byte{}), size))
				testenv.Check(b, err)
				id, hash := r.submit(r.job(backend.BlockSpec{Input: backend.Input{File: file}, Chunk: 1000})), sha256.New()
				testenv.Must(r.Wait(b.Context(), id))
				if testenv.Check(b, r.Output(b.Context(), id, hash)); box.Digest(hash.Sum(nil)) != file {
					b.Fatal("the output differs from the input")
				}
				testenv.Check(b, r.Delete(b.Context(), id))
			}
		})
	}
}
