package carousel_test

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func build(w io.Writer, files []carousel.File) {
	sender := testenv.Must(carousel.NewSender(carousel.Config{Bitrate: 50e6}, files))
	mux := testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{Bare: true}))
	for chunk := make([]byte, 64*tsmux.PacketSize); sender.Cycles() == 0; {
		testenv.Must(w.Write(chunk[:testenv.Must(mux.Read(chunk))]))
	}
}

// againstMD5 reports the time of an operation over that of hashing the same files.
func againstMD5(b *testing.B, files []carousel.File) {
	perOperation, start := b.Elapsed()/time.Duration(b.N), time.Now()
	for _, file := range files {
		md5.Sum(file.Data)
	}
	b.ReportMetric(float64(perOperation)/float64(time.Since(start)), "×md5")
}

func BenchmarkBuild(b *testing.B) {
	files := megabytes(64)
	b.SetBytes(64 << 20)
	b.ReportAllocs()
	for b.Loop() {
		build(io.Discard, files)
	}
	againstMD5(b, files)
	b.ReportMetric(100*efficiency(files), "%payload")
}

func receive(stream []byte, r *carousel.Receiver) {
	for ; len(stream) >= tsmux.PacketSize; stream = stream[tsmux.PacketSize:] {
		r.Feed((*tsmux.Packet)(stream))
	}
}

func BenchmarkReceive(b *testing.B) {
	files := megabytes(64)
	var stream bytes.Buffer
	build(&stream, files)
	b.SetBytes(64 << 20)
	b.ReportAllocs()
	for b.Loop() {
		r := carousel.NewReceiver(carousel.ReceiverConfig{})
		if receive(stream.Bytes(), r); !r.Listing().Complete {
			b.Fatal("incomplete")
		}
	}
	againstMD5(b, files)
}

// An operation is a minute of a 1 Mbit/s carousel, of which the box wants only control.
func BenchmarkIdleBox(b *testing.B) {
	s := newStation(b, carousel.Config{}, append(boxTree(4<<20, 0.99), control(0))...)
	stream := testenv.Must(io.ReadAll(io.LimitReader(s.mux, 60*s.mux.Rate()/8)))
	before := memory()
	r := carousel.NewReceiver(carousel.ReceiverConfig{Want: only("control"), Reread: only("control")})
	for b.Loop() {
		receive(stream, r)
	}
	b.ReportMetric(100*b.Elapsed().Minutes()/float64(b.N), "%core")
	b.ReportMetric(float64(heldSince(before))/(1<<20), "MiB-held")
	receive(stream, r)
	s.Report()
}

func BenchmarkUpdateOfControl(b *testing.B) {
	tree := append(boxTree(64<<20, 0.99), control(0))
	s := newStation(b, carousel.Config{Parity: 0.35}, tree...)
	for serial := 1; b.Loop(); serial++ {
		tree[2] = control(serial)
		testenv.Must(s.Update(tree))
	}
}

// The waits are in stream time, over the 33.6 s that 4 MiB take at 1 Mbit/s.
func BenchmarkWait(b *testing.B) {
	const tuneIns = 50
	wait := func(name string, ratio func(testing.TB) float64) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(ratio(b), "I/β")
			}
		})
	}
	wait("image", func(t testing.TB) float64 { return imageWaitRatio(t, tuneIns, false) })
	wait("image beside a changing control", func(t testing.TB) float64 { return imageWaitRatio(t, tuneIns, true) })
	lossy := func(config carousel.Config, loss float64, files int) {
		name := fmt.Sprintf("%v%% loss, %d files, parity %v, block size %d", 100*loss, files, config.Parity, config.BlockSize)
		wait(name, func(t testing.TB) float64 { return parityWaitRatio(t, config, loss, files, tuneIns) })
	}
	for _, files := range []int{1, 64, 1024} {
		lossy(carousel.Config{Parity: 0.35}, 0.01, files)
		lossy(carousel.Config{Parity: 0.35}, 0.05, files)
		lossy(carousel.Config{}, 0.01, files)
	}
	lossy(carousel.Config{Parity: 0.35, BlockSize: carousel.MaxBlockSize}, 0.01, 1)
}
