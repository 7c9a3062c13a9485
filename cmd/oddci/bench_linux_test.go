package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

// These time whole commands, with emulated boxes.

func (r report) print(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(r.elapsed.Seconds(), "s")
	b.ReportMetric(r.peakMiB, "MiB")
}

func BenchmarkProvision(b *testing.B) {
	var million report
	for _, size := range []int{1e6, 1e7} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				r := succeed(b, b.TempDir(), "provision", "--size", fmt.Sprint(size), "--timeout", "5m")
				if r.Size != size || r.SizeMax != size {
					b.Fatalf("%d boxes said that they were busy, and %d were", r.Size, r.SizeMax)
				}
				if r.print(b); size == 1e6 {
					million = r
				} else if million.Size > 0 {
					b.ReportMetric(r.elapsed.Seconds()/million.elapsed.Seconds(), "×time-of-1e6")
					b.ReportMetric(r.peakMiB/million.peakMiB, "×memory-of-1e6")
				}
			}
		})
	}
}

// BenchmarkAgainstRelease takes turns with the program of the last release.
func BenchmarkAgainstRelease(b *testing.B) {
	const turns = 5
	released := testenv.Program(b, "oddci-released")
	var times, memories []float64
	for range turns {
		ours, cmd := succeed(b, b.TempDir(), "provision", "--size", "1e6"), command(b, b.TempDir(), "provision", "--json", "--size", "1e6")
		cmd.Path = released
		theirs := measure(b, cmd)
		b.Logf("%v and %.0f MiB, against %v and %.0f MiB", ours.elapsed, ours.peakMiB, theirs.elapsed, theirs.peakMiB)
		times, memories = append(times, ours.elapsed.Seconds()/theirs.elapsed.Seconds()), append(memories, ours.peakMiB/theirs.peakMiB)
	}
	slices.Sort(times)
	slices.Sort(memories)
	b.ReportMetric(times[turns/2], "×time")
	b.ReportMetric(memories[turns/2], "×memory")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkFourCells(b *testing.B) {
	for b.Loop() {
		r := succeed(b, b.TempDir(), "provision", "--size", "1e6", "--cells", "4")
		r.print(b)
		b.ReportMetric(float64(r.Heartbeats)/float64(r.CentreMessages), "heartbeats/centre-message")
	}
}

// BenchmarkCensus asks for more heartbeats than the machine can carry.
func BenchmarkCensus(b *testing.B) {
	for b.Loop() {
		r := succeed(b, b.TempDir(), "provision", "--size", "1", "--audience", "2e6", "--heartbeat-rate", "2e6", "--for", "10s")
		b.ReportMetric(float64(r.Heartbeats)/r.elapsed.Seconds(), "heartbeats/s")
	}
}

func BenchmarkChurn(b *testing.B) {
	for b.Loop() {
		r := succeed(b, b.TempDir(), "provision", "--size", "1e5", "--churn", "0.1", "--heartbeat-rate", "1e5", "--for", "120s")
		b.ReportMetric(float64(r.SizeMin-1e5)/1e3, "%-lowest")
		b.ReportMetric(float64(r.SizeMax-1e5)/1e3, "%-highest")
	}
}

func BenchmarkRun(b *testing.B) {
	dir := b.TempDir()
	noise := make([]byte, 40e6)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	testenv.Check(b, os.Mkdir(filepath.Join(dir, "common"), 0o700))
	testenv.Check(b, os.WriteFile(filepath.Join(dir, "common", "table"), noise, 0o600))
	megabyte := bytes.Repeat([]byte(strings.Repeat("x", 99)+"\n"), 1e4)
	for name, megabytes := range map[string]int{"100MB": 100, "1GB": 1000} {
		file, err := os.Create(filepath.Join(dir, name))
		for i := 0; i < megabytes && err == nil; i++ {
			_, err = file.Write(megabyte)
		}
		testenv.Check(b, err)
		testenv.Check(b, file.Close())
	}

	goTask := filepath.Join(testenv.Root(), "examples", "wordcount", "map")
	var baseline float64
	for _, c := range []struct{ name, args string }{
		{"20000-tasks", "--range 1..20000"},
		{"1e6-tasks-in-4-cells", "--range 1..1000000 --cells 4"},
		{"5000-go-tasks", "--range 1..5000 --image " + goTask},
		{"1e6-tasks-on-1e5-boxes", "--range 1..1000000 --size 1e5"},
		{"200000-tasks-with-40MB-of-data", "--range 1..200000 --data common --bitrate max"},
		{"100MB-input", "--input 100MB --chunk 100"},
		{"1GB-input", "--input 1GB --chunk 100"},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				r := succeed(b, dir, strings.Fields("run -o out "+c.args)...)
				if r.print(b); baseline == 0 {
					baseline = r.Rate
				}
				b.ReportMetric(r.Rate, "tasks/s")
				b.ReportMetric(r.Rate/baseline, "×first")
			}
		})
	}
}
