package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
)

// These compare the CPU time, user plus system, of whole commands with md5sum's,
// and with OpenCaster's and libdsmcc's if their programs are on the PATH.

const (
	treeFiles = 64 // of 1 MiB
	rounds    = 7

	buildBare = "oddci carousel build tree --bare --bitrate 50M --pid 2003 -o "
	// dsmcc-reader always keeps its modules here, and would find them again.
	libdsmccCache = "/tmp/dsmcc-cache"
)

// workshop is a directory with a tree of random files, in which commands run.
type workshop struct {
	*testing.B
	dir   string
	files []string
}

func newWorkshop(b *testing.B) workshop {
	w, random, data := workshop{B: b, dir: b.TempDir()}, rand.NewChaCha8([32]byte{}), make([]byte, 1<<20)
	testenv.Check(b, os.Mkdir(w.path("tree"), 0o700))
	for i := range treeFiles {
		w.files = append(w.files, fmt.Sprint("tree/", i))
		testenv.Check(b, os.WriteFile(w.path(w.files[i]), data[:testenv.Must(random.Read(data))], 0o600))
	}
	return w
}

func (w workshop) path(name string) string { return filepath.Join(w.dir, name) }

// run returns the CPU time of a shell command.
func (w workshop) run(line string) time.Duration {
	cmd := exec.CommandContext(w.Context(), "sh", "-c", "exec "+line)
	cmd.Dir = w.dir
	if said, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", line, err, said)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

func (w workshop) wantTreeIn(dir string) {
	for _, file := range w.files {
		if !bytes.Equal(read(w, w.dir, file), read(w, w.dir, dir, filepath.Base(file))) {
			w.Fatalf("%s differs in %s", file, dir)
		}
	}
}

type contender struct {
	name string
	run  func() time.Duration
}

func (w workshop) md5sum(files ...string) contender {
	return contender{"md5sum", func() time.Duration { return w.run("md5sum " + strings.Join(files, " ")) }}
}

func (w workshop) has(programs ...string) bool {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			w.Logf("%s is not on the PATH, so that peer is left out", program)
			return false
		}
	}
	return true
}

// runWarm runs a contender twice, each time with an empty directory out, and returns the second time. A virtual
// machine gives idle memory back to its host, so the first to write after a slow contender would pay for fetching it.
func (w workshop) runWarm(c contender) (spent time.Duration) {
	for range 2 {
		testenv.Check(w, os.RemoveAll(w.path("out")))
		testenv.Check(w, os.Mkdir(w.path("out"), 0o700))
		spent = c.run()
	}
	return spent
}

// race runs all in turn, and reports their median
// CPU times and how many times as fast ours is. It returns our time.
func (w workshop) race(ours func() time.Duration, others ...contender) time.Duration {
	all := append([]contender{{"oddci", ours}}, others...)
	times := make([][]time.Duration, len(all))
	for w.Loop() {
		for range rounds {
			for i, c := range all {
				times[i] = append(times[i], w.runWarm(c))
			}
		}
	}
	median := func(i int) time.Duration { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2] }
	w.ReportMetric(0, "ns/op")
	for i, c := range all {
		if w.ReportMetric(median(i).Seconds(), c.name+"-s"); i > 0 {
			w.ReportMetric(float64(median(i))/float64(median(0)), "×"+c.name)
		}
	}
	return median(0)
}

// openCaster runs the steps of oc-update.sh without compression. The script's
// process for each section, which only joins them, is not counted.
func (w workshop) openCaster() time.Duration {
	w.run("mkdir out/modules out/sections")
	spent := w.run("file2mod.py tree out/modules 1 1 0xB 1 4066 0 0") + w.run("mod2sec.py out/modules out/sections")
	w.run("find out/sections -name '*.sec' | sort -r | xargs cat > out/joined") // the DSI and DII first
	spent += w.run("sec2ts 2003 < out/joined > out/bare.ts")
	w.run("oddci carousel extract out/bare.ts -o out/files")
	w.wantTreeIn("out/files")
	return spent
}

func (w workshop) libdsmcc() time.Duration {
	testenv.Check(w, os.RemoveAll(libdsmccCache))
	defer os.RemoveAll(libdsmccCache)
	defer w.wantTreeIn("out")
	return w.run(`dsmcc-reader -q bare.ts 2003 "$PWD/out"`)
}

func BenchmarkBroadcastBuild(b *testing.B) {
	w := newWorkshop(b)
	others := []contender{w.md5sum(w.files...)}
	if w.has("file2mod.py", "mod2sec.py", "sec2ts") {
		others = append(others, contender{"OpenCaster", w.openCaster})
	}
	w.race(func() time.Duration { return w.run(buildBare + "out/bare.ts") }, others...)
}

func BenchmarkBroadcastExtract(b *testing.B) {
	w := newWorkshop(b)
	w.run(buildBare + "bare.ts")
	others := []contender{w.md5sum(w.files...)}
	if w.has("dsmcc-reader") {
		others = append(others, contender{"libdsmcc", w.libdsmcc})
	}
	w.race(func() time.Duration {
		defer w.wantTreeIn("out")
		return w.run("oddci carousel extract bare.ts -o out")
	}, others...)
}

// The multiplex has 20 Mbit/s and some 500 MB. It holds a carousel of 8 Mbit/s, which
// costs more to inspect than video, and gains one of 10.
const (
	buildMultiplex = "oddci carousel build tree --no-ait --bitrate 8M --mux-rate 20M --cycles 3 -o multiplex.ts"
	insertCarousel = "oddci ts insert multiplex.ts tree --bitrate 10M -o "
)

func (w workshop) raceThrough(stream, line string) {
	spent := w.race(func() time.Duration { return w.run(line) }, w.md5sum(stream))
	w.ReportMetric(8*float64(testenv.Must(os.Stat(w.path(stream))).Size())/1e9/spent.Seconds(), "Gbit/s")
}

func BenchmarkBroadcastInsert(b *testing.B) {
	w := newWorkshop(b)
	w.run(buildMultiplex)
	w.raceThrough("multiplex.ts", insertCarousel+os.DevNull)
}

func BenchmarkBroadcastInspect(b *testing.B) {
	w := newWorkshop(b)
	w.run(buildMultiplex)
	w.run(insertCarousel + "both.ts")
	w.raceThrough("both.ts", "oddci ts inspect both.ts --strict")
}
