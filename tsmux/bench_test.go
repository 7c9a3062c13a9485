package tsmux_test

import (
	"bytes"
	"crypto/md5"
	"io"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

// BenchmarkStream runs each stage over the same minute of a multiplex. MD5 is the yardstick.
func BenchmarkStream(b *testing.B) {
	stream := record(newChannel(tvPMT()).Mux, time.Minute)
	buffer := make([]byte, 64<<10)
	drain := func(r io.Reader) { testenv.Must(io.CopyBuffer(struct{ io.Writer }{io.Discard}, r, buffer)) }
	inserter := func(rate int64) io.Reader {
		return testenv.Must(tsmux.NewInserter(bytes.NewReader(stream), tsmux.InsertConfig{Plan: plan(800_000, 1), MuxRate: rate}))
	}
	for _, stage := range []struct {
		name string
		run  func()
	}{
		{"md5", func() { md5.Sum(stream) }},
		{"crc", func() { tsmux.CRC(stream) }},
		{"mux", func() { drain(io.LimitReader(newChannel(tvPMT()), int64(len(stream)))) }},
		{"demux", func() {
			reader, demux := tsmux.NewReader(bytes.NewReader(stream)), tsmux.NewDemux(func(tsmux.PID, tsmux.Section) {})
			for p, err := reader.Next(); err == nil; p, err = reader.Next() {
				demux.Feed(p)
			}
		}},
		{"insert", func() { drain(inserter(0)) }},
		{"remux", func() { drain(inserter(tvRate + 1)) }},
	} {
		b.Run(stage.name, func(b *testing.B) {
			b.SetBytes(int64(len(stream)))
			b.ReportAllocs()
			for b.Loop() {
				stage.run()
			}
		})
	}
}
