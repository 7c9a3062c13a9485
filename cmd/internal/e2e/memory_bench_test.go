//go:build linux

package e2e

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

const imageBytes = 150 << 20

// BenchmarkImageMemory measures a real station that airs 300 MiB of common data, half for
// an instance and half for a job. Each figure is its memory beyond that of an empty
// station, as a multiple of the data: resident after ten seconds on air, and at its peak.
func BenchmarkImageMemory(b *testing.B) {
	b.Run("incompressible", func(b *testing.B) { measureImages(b, 0xFF) })
	b.Run("compressible", func(b *testing.B) { measureImages(b, 0x0F) })
}

func measureImages(b *testing.B, mask byte) {
	s, ctx := newStation(b, "--bitrate", "20M", "--to", "udp://"+freeAddress()).start(), b.Context()
	time.Sleep(2 * time.Second)
	empty := s.usage().resident
	report := func(when string) {
		eventually(b, "the program and both archives are on air", func() bool { return len(testenv.Must(s.api().Overview(ctx)).Broadcast.Files) == 4 })
		time.Sleep(10 * time.Second)
		b.ReportMetric((s.usage().resident-empty)/(2*imageBytes), "resident"+when)
		b.ReportMetric((s.peak()-empty)/(2*imageBytes), "peak"+when)
	}
	image := func(seed byte) box.Image {
		image := builtin.Image()
		image.Data = s.upload(randomArchive(seed, mask, imageBytes))
		return image
	}
	s.upload(builtin.Blob().Bytes)
	testenv.Must(s.api().CreateInstance(ctx, provider.InstanceRequest{Image: image(1), Size: 1}))
	testenv.Must(s.api().Submit(ctx, backend.JobSpec{Blocks: []backend.BlockSpec{
		{Name: "main", Image: image(2), Input: backend.Input{Range: &backend.Range{First: 1, Last: 10}}},
	}}))
	report("")
	s.stop()
	began := time.Now()
	s.start()
	b.ReportMetric(time.Since(began).Seconds(), "s-to-restart")
	report("-restarted")
	b.ReportMetric(empty/(1<<20), "MiB-empty")
	b.ReportMetric(0, "ns/op")
}

// randomArchive returns common data of one file, in whose bytes the bits of mask are random.
func randomArchive(seed, mask byte, size int) []byte {
	content := make([]byte, size)
	testenv.Must(io.ReadFull(rand.NewChaCha8([32]byte{seed}), content))
	for i := range content {
		content[i] &= mask
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	_ = w.WriteHeader(&tar.Header{Name: "data", Size: int64(size)}) // Write fails if this has
	testenv.Must(w.Write(content))
	_ = w.Close() // writing to memory cannot fail
	return archive.Bytes()
}

// peak returns the most bytes that the process has had resident.
func (p *process) peak() float64 {
	_, rest, _ := strings.Cut(string(testenv.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))), "VmHWM:")
	var kib float64
	testenv.Must(fmt.Sscan(rest, &kib))
	return kib * 1024
}
