package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

// daskScript prints the items a second at which Dask maps a no-op. Starting the cluster
// is not timed, as our wakeup is not. Workers are processes, which import the script.
const daskScript = `
import sys, time
from distributed import Client, LocalCluster

def same(item):
    return item

if __name__ == "__main__":
    items = list(range(int(sys.argv[1])))
    with LocalCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1,
        dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster, Client(cluster) as client:
        client.gather(client.map(same, range(-100, 0)))
        start = time.perf_counter()
        results = client.gather(client.map(same, items))
        seconds = time.perf_counter() - start
    assert results == items
    print(len(items) / seconds)
`

// BenchmarkDask runs the same number of empty tasks on Dask distributed, which stores
// nothing, and here, where each result is on disk.
func BenchmarkDask(b *testing.B) {
	if err := exec.CommandContext(b.Context(), "python", "-c", "import distributed").Run(); err != nil {
		b.Skipf("needs a python with the package distributed on the PATH: %v", err)
	}
	const tasks = 20_000
	dir := b.TempDir()
	testenv.Check(b, os.WriteFile(filepath.Join(dir, "peer.py"), []byte(daskScript), 0o600))
	for b.Loop() {
		var stderr strings.Builder
		python := exec.CommandContext(b.Context(), "python", "peer.py", strconv.Itoa(tasks))
		python.Dir, python.Env, python.Stderr = dir, append(os.Environ(), "TMPDIR="+dir), &stderr
		printed, err := python.Output()
		if err != nil {
			b.Fatalf("Dask: %v\n%s", err, &stderr)
		}
		theirs, err := strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
		testenv.Check(b, err)

		ours := succeed(b, dir, "run", "-o", "out", "--range", "1.."+strconv.Itoa(tasks)).Rate
		if !bytes.Equal(read(b, dir, "out"), numbers(tasks)) {
			b.Fatal("the output differs from the input")
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(theirs, "Dask-tasks/s")
		b.ReportMetric(ours, "tasks/s")
		b.ReportMetric(ours/theirs, "×Dask")
	}
}
