//go:build linux

package e2e

import (
	"archive/tar"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/testenv"
)

var dataMegabytes = flag.Int("data", 200, "the megabytes of common data in BenchmarkReceivingMemory")

// layeredData uploads the built-in program, and data with a layer of one random file for each size.
func (s *station) layeredData(sizes ...int64) box.Image {
	s.upload(builtin.Blob().Bytes)
	image := builtin.Image()
	var manifest layered.Manifest
	for i, size := range sizes {
		manifest.Layers = append(manifest.Layers, testenv.Must(layered.Method{}.WriteLayer(func(archive *tar.Writer) error {
			_ = archive.WriteHeader(&tar.Header{Name: fmt.Sprint(i), Size: size, Mode: 0o644}) // the copy fails if this has
			_, err := io.CopyN(archive, rand.NewChaCha8([32]byte{byte(i)}), size)
			return err
		}, func(piece box.Blob) error {
			image.Pieces = append(image.Pieces, s.upload(piece.Bytes))
			return nil
		})))
	}
	image.Data = s.upload(manifest.Blob().Bytes)
	return image
}

func TestABoxKeepsLayersBetweenJobsAndBoots(t *testing.T) {
	t.Parallel()
	tuners := []string{"udp://" + freeAddress(), "udp://" + freeAddress()}
	s := newStation(t, "--bitrate", "8M", "--to", tuners[0], "--to", tuners[1]).start()
	stb, small := s.box("pna", tuners[0]), s.box("pna", tuners[1], "--cache", "1MiB")
	s.awaitAudience(2)
	work := func(image box.Image) {
		instance := s.wake(image, 1)
		s.finish(s.submit(instance, 2))
		if suitable := testenv.Must(s.api().Instance(t.Context(), instance)).Suitable; suitable != 1 {
			t.Errorf("%d boxes are suitable, and only one has room", suitable)
		}
		testenv.Check(t, s.api().ReleaseInstance(t.Context(), instance))
	}
	first := s.layeredData(1<<20, 100)
	work(first)
	stb.stop()
	stb.process = stb.again()
	second := s.layeredData(1<<20, 200)
	work(second)
	if common, own := stb.said(second.Pieces[0].String()), stb.said(second.Pieces[1].String()); common != 0 || own != 1 {
		t.Errorf("it received the layer that it held %d times, and the new one %d", common, own)
	}

	stb.stop()
	kept := filepath.Join(stb.dir(), "pieces", first.Pieces[0].String())
	testenv.Check(t, os.WriteFile(kept, make([]byte, testenv.Must(os.Stat(kept)).Size()), 0o600))
	stb.process = stb.again()
	work(first)
	if stb.said("fetching a piece again") != 1 || small.said("wakeup:") != 0 {
		t.Error("the damaged piece was not fetched again, or the box without room was woken")
	}
}

// BenchmarkReceivingMemory has oddci run send incompressible common data to a real box, over
// UDP. Its figures are how far the peak memory of box and station rises above that with no data.
func BenchmarkReceivingMemory(b *testing.B) {
	const perFile = 10_000_000
	dir, random := b.TempDir(), rand.NewChaCha8([32]byte{})
	for i := range *dataMegabytes * 1e6 / perFile {
		file := testenv.Must(os.Create(filepath.Join(dir, fmt.Sprint(i))))
		testenv.Must(io.CopyN(file, random, perFile))
		testenv.Check(b, file.Close())
	}
	tuner := "udp://" + freeAddress()
	s := newStation(b, "--bitrate", "100M", "--to", tuner).start()
	stb := s.box("pna", tuner)
	testenv.Check(b, s.api().ReleaseInstance(b.Context(), s.provision(1)))
	stb.await("idle:")
	boxBefore, stationBefore, began := stb.resetPeak(), s.resetPeak(), time.Now()

	user := s.user("run", "--data", dir, "--range", "1..2", "--size", "1", "-o", filepath.Join(b.TempDir(), "out"))
	for user.running() { // which may take longer than a test's patience
		time.Sleep(100 * time.Millisecond)
	}
	if user.wait() != 0 {
		b.Fatal("the job failed")
	}
	b.ReportMetric((stb.peak()-boxBefore)/(1<<20), "box-MiB")
	b.ReportMetric((s.peak()-stationBefore)/(1<<20), "station-MiB")
	b.ReportMetric(float64(user.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/(1<<10), "oddci-run-MiB")
	b.ReportMetric(time.Since(began).Seconds(), "s")
	b.ReportMetric(0, "ns/op")
}

// resetPeak has the kernel forget the process's peak, and returns the bytes that are resident now.
func (p *process) resetPeak() float64 {
	testenv.Check(p.t, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.cmd.Process.Pid), []byte("5"), 0))
	return p.peak()
}
